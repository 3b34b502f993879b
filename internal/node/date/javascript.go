package date

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	standardPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([+-]\d{6}|\d{4})(?:-(\d\d)(?:-(\d\d))?)?(?:[Tt](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[Zz]|[+-]\d\d:?\d\d)?))?$`)
	})
	// A token is a remark in brackets, a time, a number, a word or one other character.
	tokenPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)\([^)]*\)?|(\d+):(\d+)(?::(\d+)(?:\.(\d+))?)?|\d+|[A-Za-z\[-\x{10ffff}]+|.`)
	})
	monthNames = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
	zoneNames  = []string{"pst", "", "mst", "pdt", "cst", "mdt", "est", "cdt", "edt"}
)

// ParseJavaScript is V8's Date.parse in a process whose zone is UTC. It is
// very lenient: "order 5" is a day in May 2001.
func ParseJavaScript(text string) (time.Time, bool) {
	if m := standardPattern().FindStringSubmatch(text); m != nil {
		month, day := number(m[2], 1), number(m[3], 1)
		if month >= 1 && month <= 12 && day >= 1 && day <= 31 {
			return at(time.Date(number(m[1], 0), time.Month(month), day, 0, 0, 0, 0, time.UTC), m[4], time.UTC)
		}
	}
	var d looseDate
	for tokens := tokenPattern().FindAllStringSubmatch(text, -1); len(tokens) > 0; {
		used := d.read(tokens)
		if used == 0 {
			return time.Time{}, false
		}
		tokens = tokens[used:]
	}
	return d.time()
}

// looseDate collects the parts of a date written in any order.
type looseDate struct {
	numbers       []int
	month         int
	clock         []int
	halfDay       string
	zoned         bool
	offsetMinutes int
}

// read takes in the first tokens and returns how many, or 0 if the text is no date.
func (d *looseDate) read(tokens [][]string) int {
	token, next := tokens[0], ""
	if len(tokens) > 1 {
		next = tokens[1][0]
	}
	started := len(d.numbers) > 0 || d.clock != nil
	switch first := token[0][0]; {
	case token[1] != "":
		if d.clock != nil {
			return 0
		}
		d.clock = []int{number(token[1], 99), number(token[2], 99), number(token[3], 0), milliseconds(token[4])}
	case isDigit(token[0]):
		if len(d.numbers) == 3 {
			return 0
		}
		d.numbers = append(d.numbers, number(token[0], 1e9))
		if next == "-" {
			return 2
		}
	case first >= 'A':
		return d.readWord(strings.ToLower(token[0]), next, started)
	case (first == '+' || first == '-') && (d.clock != nil || d.zoned) && isDigit(next):
		d.readOffset(first, tokens[1])
		return 2
	case started && (first == '+' || first == '-' || first == ')'):
		return 0
	}
	return 1
}

func (d *looseDate) readWord(word, next string, started bool) int {
	month, zone := slices.Index(monthNames, word[:min(3, len(word))]), slices.Index(zoneNames, word)
	switch {
	case (word == "am" || word == "pm") && d.clock != nil:
		d.halfDay = word
	case month >= 0:
		d.month = month + 1
		if next == "-" {
			return 2
		}
	case started && (word == "z" || word == "ut" || word == "utc" || word == "gmt"):
		d.zoned = true
	case started && zone >= 0:
		d.zoned, d.offsetMinutes = true, (zone/2-8)*60
	case started || isDigit(next):
		return 0
	}
	return 1
}

func (d *looseDate) readOffset(sign byte, token []string) {
	n := number(token[0], 0)
	switch {
	case token[1] != "":
		d.offsetMinutes = number(token[1], 0)*60 + number(token[2], 0)
	case len(token[0]) <= 2:
		d.offsetMinutes = n * 60
	default:
		d.offsetMinutes = n/100*60 + n%100
	}
	if sign == '-' {
		d.offsetMinutes = -d.offsetMinutes
	}
}

func (d *looseDate) time() (time.Time, bool) {
	year, month, day := d.day()
	clock := append(d.clock, 0, 0, 0, 0)
	hour := clock[0]
	if d.halfDay != "" {
		hour %= 12
	}
	if d.halfDay == "pm" {
		hour += 12
	}
	ok := len(d.numbers) > 0 && month >= 1 && month <= 12 && day >= 1 && day <= 31 && year <= 275760 &&
		validClock(hour, clock[1], clock[2], clock[3]) && (d.halfDay == "" || clock[0] <= 12)
	return time.Date(year, time.Month(month), day, hour, clock[1]-d.offsetMinutes, clock[2], clock[3]*1e6, time.UTC), ok
}

func (d *looseDate) day() (year, month, day int) {
	n := append(d.numbers, 1, 1, 1)
	yearFirst := n[0] < 1 || n[0] > 31
	switch {
	case d.month == 0 && yearFirst:
		year, month, day = n[0], n[1], n[2]
	case d.month == 0:
		month, day, year = n[0], n[1], n[2]
	case yearFirst:
		year, month, day = n[0], d.month, n[1]
	default:
		day, month, year = n[0], d.month, n[1]
	}
	switch {
	case year < 50:
		year += 2000
	case year < 100:
		year += 1900
	}
	return year, month, day
}

func isDigit(token string) bool { return token != "" && token[0] >= '0' && token[0] <= '9' }
