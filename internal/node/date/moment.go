package date

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"retryproof/internal/halt"
)

var momentToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[[^\[]*\]|\\.|[MDdwWQ]o|DDDo|M{1,4}|D{1,4}|d{1,4}|YYYY|YY?|[wW]{1,2}|[Hh]{1,2}|kk?|mm?|ss?|S{1,9}|ZZ?|zz?|LTS?|L{1,4}|l{1,4}|gg|GG|[AaXxQEeN]`)
})

// goLayout returns Go's layout for a token of Moment.js, or "".
func goLayout(token string) string {
	const layouts = "|YYYY=2006|Y=2006|YY=06|MMMM=January|MMM=Jan|MM=01|M=1|DDDD=002|DD=02|D=2|dddd=Monday|ddd=Mon|HH=15|hh=03|h=3|mm=04|m=4|ss=05|s=5" +
		"|A=PM|a=pm|Z=-07:00|ZZ=-0700|z=MST|zz=MST|LT=3:04 PM|LTS=3:04:05 PM|L=01/02/2006|LL=January 2, 2006|LLL=January 2, 2006 3:04 PM" +
		"|LLLL=Monday, January 2, 2006 3:04 PM|l=1/2/2006|ll=Jan 2, 2006|lll=Jan 2, 2006 3:04 PM|llll=Mon, Jan 2, 2006 3:04 PM|"
	_, rest, _ := strings.Cut(layouts, "|"+token+"=")
	layout, _, _ := strings.Cut(rest, "|")
	return layout
}

func literalOf(token string) (text string, isLiteral bool) {
	if token[0] == '[' {
		return token[1 : len(token)-1], true
	}
	return strings.CutPrefix(token, `\`)
}

func unknownToken(token string) error {
	return halt.Unsupported("the date format token %q is not modelled", token)
}

// FormatMoment writes a time in a format of Moment.js.
func FormatMoment(t time.Time, format string) (text string, err error) {
	if format == "" {
		return t.Format("2006-01-02T15:04:05-07:00"), nil
	}
	return momentToken().ReplaceAllStringFunc(format, func(token string) string {
		if text, isLiteral := literalOf(token); isLiteral {
			return text
		}
		if layout := goLayout(token); layout != "" {
			return t.Format(layout)
		}
		text := formatOther(t, token)
		if text == "" {
			err = unknownToken(token)
		}
		return text
	}), err
}

// formatOther writes the tokens for which Go has no layout.
func formatOther(t time.Time, token string) string {
	_, week := t.ISOWeek()
	switch token {
	case "X":
		return strconv.FormatInt(t.Unix(), 10)
	case "x":
		return strconv.FormatInt(t.UnixMilli(), 10)
	case "H":
		return strconv.Itoa(t.Hour())
	case "d", "e":
		return strconv.Itoa(int(t.Weekday()))
	case "E":
		return strconv.Itoa((int(t.Weekday())+6)%7 + 1)
	case "dd":
		return t.Weekday().String()[:2]
	case "DDD":
		return strconv.Itoa(t.YearDay())
	case "Q":
		return strconv.Itoa((int(t.Month()) + 2) / 3)
	case "W", "WW":
		return fmt.Sprintf("%0*d", len(token), week)
	case "Do":
		if last := t.Day() % 10; last <= 3 && t.Day()/10 != 1 {
			return strconv.Itoa(t.Day()) + []string{"th", "st", "nd", "rd"}[last]
		}
		return strconv.Itoa(t.Day()) + "th"
	}
	if token[0] == 'S' {
		return fmt.Sprintf("%09d", t.Nanosecond())[:len(token)]
	}
	return ""
}

// ParseMoment reads text that follows a format of Moment.js to the letter.
// Moment also reads much that does not, which is a halt here.
func ParseMoment(text, format string, zone *time.Location) (t time.Time, err error) {
	if n, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil && format == "X" {
		return time.Unix(n, 0).In(zone), nil
	} else if notNumber == nil && format == "x" {
		return time.UnixMilli(n).In(zone), nil
	}
	layout := momentToken().ReplaceAllStringFunc(format, func(token string) string {
		literal, isLiteral := literalOf(token)
		switch {
		case isLiteral:
			return literal
		case token == "H":
			return "15"
		case token[0] == 'S':
			return strings.Repeat("0", len(token))
		case token[0] == 'Z':
			return "Z" + goLayout(token)[1:]
		case goLayout(token) == "":
			err = unknownToken(token)
		}
		return goLayout(token)
	})
	if err != nil {
		return t, err
	}
	if t, err = time.ParseInLocation(layout, text, zone); err != nil || t.Year() == 0 {
		return t, halt.Unsupported("reading a date that does not follow the format %q, or that has no year, is not modelled", format)
	}
	return t, nil
}

// ParseDay is Parse for text that must name a day, as Moment.js asks.
func ParseDay(text string, zone *time.Location) (time.Time, bool) {
	noDay := time.Time{}.AddDate(-1000, 0, 0)
	t, ok := Parse(text, noDay.In(zone))
	return t, ok && t.Year() >= 0
}

// AddMonths moves a time by whole months, keeping it within the month that it reaches.
func AddMonths(t time.Time, months int) time.Time {
	moved := t.AddDate(0, months, 0)
	if moved.Day() != t.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}
