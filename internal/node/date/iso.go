// Package date reads dates from text as Luxon and V8 do, without running JavaScript.
package date

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const clockPattern = `(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d{1,30}))?)?)?`

var (
	isoPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:([+-]\d{6}|\d{4})(?:-?(\d\d)(?:-?(\d\d))?)?|(\d{4})-?W(\d\d)(?:-?(\d))?|(\d{4})-?(\d{3}))(?:[Tt](.+))?$`)
	})
	sqlPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{4})-(\d\d)-(\d\d)(?: (.+))?$`) })
	timePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^` + clockPattern + ` ?(?:([Zz])|([+-]\d\d)(?::?(\d\d))?)?(?:\[([\w+:/-]+)\]|([A-Za-z_]+/[\w+/-]+|UTC))?$`)
	})
)

// Parse reads text as n8n reads a date parameter: as ISO 8601, as SQL, or else
// as JavaScript does. now gives the default zone, and the day for a bare time.
func Parse(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSpace(text)
	if t, ok := ParseISO(text, now); ok {
		return t, true
	}
	if m := sqlPattern().FindStringSubmatch(text); m != nil {
		if day, ok := calendarDay(number(m[1], 0), number(m[2], 0), number(m[3], 0)); ok {
			if t, ok := at(day, m[4], now.Location()); ok {
				return t, true
			}
		}
	}
	t, ok := ParseJavaScript(text)
	return t.In(now.Location()), ok
}

// ParseISO is Luxon's fromISO with setZone: the result keeps the text's offset.
func ParseISO(text string, now time.Time) (time.Time, bool) {
	m := isoPattern().FindStringSubmatch(text)
	if m == nil {
		t, ok := at(now, text, now.Location())
		return t, ok && text != ""
	}
	var day time.Time
	var ok bool
	switch {
	case m[1] != "":
		day, ok = calendarDay(number(m[1], 0), number(m[2], 1), number(m[3], 1))
	case m[4] != "":
		day, ok = weekDay(number(m[4], 0), number(m[5], 0), number(m[6], 1))
	default:
		day = time.Date(number(m[7], 0), 1, number(m[8], 0), 0, 0, 0, 0, time.UTC)
		ok = day.Year() == number(m[7], 0)
	}
	if !ok || strings.Contains(m[9], " ") {
		return time.Time{}, false
	}
	return at(day, m[9], now.Location())
}

func calendarDay(year, month, day int) (time.Time, bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t, int(t.Month()) == month && t.Day() == day
}

func weekDay(year, week, weekday int) (time.Time, bool) {
	fourth := time.Date(year, 1, 4, 0, 0, 0, 0, time.UTC)
	t := fourth.AddDate(0, 0, (week-1)*7+weekday-1-(int(fourth.Weekday())+6)%7)
	gotYear, gotWeek := t.ISOWeek()
	return t, gotYear == year && gotWeek == week
}

// at returns the day at a time of day, which may be empty or name its own zone.
func at(day time.Time, clock string, zone *time.Location) (time.Time, bool) {
	if clock == "" {
		clock = "00"
	}
	m := timePattern().FindStringSubmatch(clock)
	if m == nil {
		return time.Time{}, false
	}
	hour, minute, second, ms := number(m[1], 0), number(m[2], 0), number(m[3], 0), milliseconds(m[4])
	if !validClock(hour, minute, second, ms) {
		return time.Time{}, false
	}
	switch {
	case m[8]+m[9] != "":
		var ok bool
		if zone, ok = Zone(m[8] + m[9]); !ok {
			return time.Time{}, false
		}
	case m[5] != "":
		zone = time.UTC
	case m[6] != "":
		offset := number(m[6][1:], 0)*3600 + number(m[7], 0)*60
		if m[6][0] == '-' {
			offset = -offset
		}
		zone = time.FixedZone("", offset)
	}
	return time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, ms*1e6, zone), true
}

// Zone returns the IANA zone of that name. It never returns the machine's own.
func Zone(name string) (*time.Location, bool) {
	zone, err := time.LoadLocation(name)
	return zone, err == nil && name != "Local" && name != ""
}

func validClock(hour, minute, second, ms int) bool {
	return (hour < 24 && minute < 60 && second < 60) || (hour == 24 && minute+second+ms == 0)
}

func milliseconds(fraction string) int { return number((fraction + "000")[:3], 0) }

func number(digits string, fallback int) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return fallback
	}
	return n
}
