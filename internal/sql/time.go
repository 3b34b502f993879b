package sql

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"retryproof/internal/value"
)

const (
	secondMs = 1000
	minuteMs = 60 * secondMs
	hourMs   = 60 * minuteMs
	dayMs    = 24 * hourMs
	// monthDays is the length of a month where an interval needs one.
	monthDays = 30
)

var (
	timePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(?:Z|UTC|([+-])(\d\d?):?(\d\d)?)?$`)
	})
	intervalPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(?:([+-]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?|([+-]?\d+(?:\.\d+)?)\s*([a-z]*))`)
	})
)

func decimal(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func parseTime(k kind, text string) datum {
	match := timePattern().FindStringSubmatch(text)
	if match == nil {
		if couldBeTime(text) {
			panic(unsupported("the date or time %q, which is not in ISO form,", text))
		}
		panic(badInput(k, text))
	}
	part := func(i int) int { return int(decimal(match[i])) }
	t := time.Date(part(1), time.Month(part(2)), part(3), part(4), part(5), part(6), 0, time.UTC)
	if int(t.Month()) != part(2) || t.Day() != part(3) || t.Minute() != part(5) {
		panic(refuse("22008", "date/time field value out of range: %q", text))
	}
	t = t.Add(time.Duration(math.Round(decimal(match[7])*secondMs)) * time.Millisecond)
	switch offset := time.Duration(part(9))*time.Hour + time.Duration(part(10))*time.Minute; {
	case k == kindDate:
		t = truncateTime("day", t)
	case k == kindTimestampZone && match[8] == "+":
		t = t.Add(-offset)
	case k == kindTimestampZone:
		t = t.Add(offset)
	}
	return timeOf(k, t)
}

// couldBeTime reports whether PostgreSQL might read text that parseTime cannot.
func couldBeTime(text string) bool {
	switch strings.ToLower(text) {
	case "now", "today", "tomorrow", "yesterday", "epoch", "infinity", "-infinity":
		return true
	}
	if strings.Trim(text, "0123456789") == "" {
		return len(text) == len("20300102") || len(text) == len("300102")
	}
	return strings.ContainsAny(text, "0123456789") && strings.ContainsAny(text, " /.-") && !strings.Contains(text, "_")
}

// intervalOf carries fractions of months into days, and of days into milliseconds.
func intervalOf(months, days, ms float64) datum {
	if !(math.Abs(months)*monthDays+math.Abs(days)+math.Abs(ms)/dayMs < 1e8) {
		panic(refuse("22008", "interval out of range"))
	}
	months, fraction := math.Modf(months)
	days, fraction = math.Modf(days + fraction*monthDays)
	return datum{kind: kindInterval, months: int(months), days: int(days), v: value.Int(int(math.Round(ms + fraction*dayMs)))}
}

func (d datum) scaled(factor float64) datum {
	return intervalOf(float64(d.months)*factor, float64(d.days)*factor, d.number()*factor)
}

func (d datum) totalMs() float64 { return float64(d.months*monthDays+d.days)*dayMs + d.number() }

func parseInterval(text string) datum {
	rest, ago := strings.CutSuffix(strings.ToLower(text), " ago")
	var months, days, ms float64
	for first := true; first || rest != ""; first = false {
		match := intervalPattern().FindStringSubmatch(rest)
		if match == nil && strings.HasPrefix(text, "P") {
			panic(unsupported("an interval in ISO form"))
		}
		if match == nil {
			panic(badInput(kindInterval, text))
		}
		rest = rest[len(match[0]):]
		ms += decimal(match[1]+"1") * (decimal(match[2])*hourMs + decimal(match[3])*minuteMs + decimal(match[4])*secondMs)
		switch n := decimal(match[5]); strings.TrimSuffix(match[6], "s") {
		case "y", "yr", "year":
			months += 12 * n
		case "mon", "month":
			months += n
		case "w", "week":
			days += 7 * n
		case "d", "day":
			days += n
		case "h", "hr", "hour":
			ms += n * hourMs
		case "m", "min", "minute":
			if match[6] == "ms" {
				n /= minuteMs
			}
			ms += n * minuteMs
		case "", "sec", "second":
			ms += n * secondMs
		case "millisecond":
			ms += n
		default:
			panic(badInput(kindInterval, text))
		}
	}
	if ago {
		return intervalOf(-months, -days, -ms)
	}
	return intervalOf(months, days, ms)
}

func (d datum) intervalText() string {
	var parts []string
	for i, n := range []int{d.months / 12, d.months % 12, d.days} {
		if unit := [...]string{"year", "mon", "day"}[i]; n == 1 {
			parts = append(parts, "1 "+unit)
		} else if n != 0 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, unit))
		}
	}
	if ms := int64(math.Abs(d.number())); ms != 0 || len(parts) == 0 {
		clock := fmt.Sprintf("%02d:%s", ms/hourMs, time.UnixMilli(ms).UTC().Format("04:05.999"))
		if d.number() < 0 {
			clock = "-" + clock
		}
		parts = append(parts, clock)
	}
	return strings.Join(parts, " ")
}

// intervalObject returns the object that the driver makes of an interval.
func (d datum) intervalObject() value.Value {
	ms := int(d.number())
	names := [...]string{"years", "months", "days", "hours", "minutes", "seconds", "milliseconds"}
	var object value.Builder
	for i, n := range [...]int{d.months / 12, d.months % 12, d.days, ms / hourMs, ms / minuteMs % 60, ms / secondMs % 60, ms % secondMs} {
		if n != 0 {
			object.Set(names[i], value.Int(n))
		}
	}
	return object.Value()
}

// shifted adds an interval. A day that the new month lacks becomes its last.
func (d datum) shifted(by datum) datum {
	t := d.time()
	moved := t.AddDate(0, by.months, 0)
	if moved.Day() != t.Day() {
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	ms := float64(moved.AddDate(0, 0, by.days).UnixMilli()) + by.number()
	return datum{kind: max(d.kind, kindTimestamp), v: value.Number(ms)}
}

func truncateTime(unit string, t time.Time) time.Time {
	year, month, day := t.Date()
	switch strings.TrimSuffix(strings.ToLower(unit), "s") {
	case "millisecond":
		return t
	case "second":
		return t.Truncate(time.Second)
	case "minute":
		return t.Truncate(time.Minute)
	case "hour":
		return t.Truncate(time.Hour)
	case "day":
	case "week":
		day -= (int(t.Weekday()) + 6) % 7
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "year":
		month, day = 1, 1
	default:
		panic(unsupported("truncating a time to %q", unit))
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// asTime reads a value that must be some kind of time.
func (d datum) asTime() datum {
	if d.kind.isTime() {
		return d
	}
	return d.as(kindTimestampZone)
}

func extract(field string, d datum) float64 {
	field = strings.TrimSuffix(strings.ToLower(field), "s")
	if d.kind == kindInterval {
		if field == "epoch" {
			const yearDaysBeyondMonths = 5.25
			return (d.totalMs() + float64(d.months/12)*yearDaysBeyondMonths*dayMs) / secondMs
		}
		if field == "year" || field == "month" || field == "day" || field == "hour" || field == "minute" {
			return d.intervalObject().Get(field + "s").Num()
		}
		panic(unsupported("extracting %q from an interval", field))
	}
	t := d.asTime().time()
	_, week := t.ISOWeek()
	switch field {
	case "epoch":
		return float64(t.UnixMilli()) / secondMs
	case "second":
		return float64(t.UnixMilli()%minuteMs) / secondMs
	}
	n, known := map[string]int{
		"year": t.Year(), "quarter": (int(t.Month()) + 2) / 3, "month": int(t.Month()), "week": week, "day": t.Day(), "hour": t.Hour(),
		"minute": t.Minute(), "dow": int(t.Weekday()), "isodow": (int(t.Weekday())+6)%7 + 1, "doy": t.YearDay(),
	}[field]
	if !known {
		panic(unsupported("extracting %q", field))
	}
	return float64(n)
}

// inZone is AT TIME ZONE.
func inZone(zone string, d datum) datum {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		panic(unsupported("the time zone %q", zone))
	}
	d = d.asTime()
	t := d.time()
	if d.kind == kindTimestamp {
		return timeOf(kindTimestampZone, time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), location))
	}
	_, offset := t.In(location).Zone()
	return timeOf(kindTimestamp, t.Add(time.Duration(offset)*time.Second))
}

// formatTime writes t by a pattern of to_char or of MySQL's date_format.
func formatTime(t time.Time, pattern string) string {
	layouts := [...][2]string{
		{"YYYY", "2006"}, {"HH24", "15"}, {"HH12", "03"}, {"YY", "06"}, {"MM", "01"}, {"DD", "02"}, {"HH", "03"}, {"MI", "04"}, {"SS", "05"}, {"AM", "PM"}, {"PM", "PM"},
		{"%Y", "2006"}, {"%y", "06"}, {"%m", "01"}, {"%d", "02"}, {"%H", "15"}, {"%i", "04"}, {"%s", "05"},
	}
	var out strings.Builder
next:
	for rest := pattern; rest != ""; {
		for _, layout := range layouts {
			if after, found := strings.CutPrefix(rest, layout[0]); found {
				out.WriteString(t.Format(layout[1]))
				rest = after
				continue next
			}
		}
		switch {
		case rest[0] == '"':
			var quoted string
			quoted, rest, _ = strings.Cut(rest[1:], `"`)
			out.WriteString(quoted)
		case strings.IndexByte(" -/:.,_", rest[0]) >= 0:
			out.WriteByte(rest[0])
			rest = rest[1:]
		default:
			panic(unsupported("the date format %q", pattern))
		}
	}
	return out.String()
}
