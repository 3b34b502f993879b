package script

import (
	"strings"
	"time"

	"github.com/tdewolff/parse/v2/js"

	"retryproof/internal/value"
)

// The clock differs between attempts, so that the cache helps little with
// expressions that read it. The commonest are therefore evaluated in Go.

// compileNewDate compiles new Date().toISOString() and new Date().getTime().
func compileNewDate(e *js.NewExpr, links []link) (native, []link) {
	if variableName(e.X) != "Date" || (e.Args != nil && len(e.Args.List) > 0) ||
		len(links) == 0 || !links[0].call || len(links[0].args) > 0 {
		return nil, nil
	}
	switch links[0].name {
	case "toISOString":
		return func(f *frame) (value.Value, error) {
			return value.String(f.scope.Now().UTC().Format("2006-01-02T15:04:05.000Z")), nil
		}, links[1:]
	case "getTime":
		return read{Kind: readNow}.value, links[1:]
	}
	return nil, nil
}

// compileDateTime compiles one method call on $now or $today.
func compileDateTime(variable, method string, args []js.IExpr) native {
	values, ok := literals(args)
	var convert func(time.Time) value.Value
	switch {
	case !ok:
	case len(values) == 1 && values[0].IsString() && (method == "toFormat" || method == "format"):
		convert = luxonFormat(values[0].Str())
	case len(values) > 0:
	case method == "toISO" || method == "toString":
		convert = luxonISO
	case method == "toISODate":
		convert = luxonFormat("yyyy-MM-dd")
	case method == "toMillis":
		convert = func(t time.Time) value.Value { return value.Number(float64(t.UnixMilli())) }
	}
	if convert == nil {
		return nil
	}
	return func(f *frame) (value.Value, error) {
		now := f.scope.Now()
		if variable == "$now" {
			return convert(now), nil
		}
		midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
		_, offset := now.Zone()
		_, offsetAtMidnight := midnight.Zone()
		// On the day that clocks change, midnight may be missing or come twice.
		return exact(convert(midnight), offset == offsetAtMidnight)
	}
}

// luxonISO writes Z only for the zone UTC, not for every zone whose offset is 0.
func luxonISO(t time.Time) value.Value {
	if zone := t.Location().String(); zone == "UTC" || zone == "GMT" {
		return value.String(t.Format("2006-01-02T15:04:05.000Z"))
	}
	return value.String(t.Format("2006-01-02T15:04:05.000-07:00"))
}

// luxonFormat returns a formatter, or nil if the format has a token that Go's layouts lack.
func luxonFormat(format string) func(time.Time) value.Value {
	type piece struct{ layout, text string }
	var pieces []piece
	for format != "" {
		rest := strings.TrimLeft(format, format[:1])
		token := format[:len(format)-len(rest)]
		switch layout := goLayout(token); {
		case layout != "":
			pieces = append(pieces, piece{layout: layout})
		case token != "" && strings.Contains(" -/:.,_", token[:1]):
			pieces = append(pieces, piece{text: token})
		default:
			return nil
		}
		format = rest
	}
	return func(t time.Time) value.Value {
		var text []byte
		for _, p := range pieces {
			text = append(t.AppendFormat(text, p.layout), p.text...)
		}
		return value.String(string(text))
	}
}

func goLayout(token string) string {
	return map[string]string{
		"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "LLLL": "January", "LLL": "Jan",
		"LL": "01", "dd": "02", "d": "2", "EEEE": "Monday", "EEE": "Mon", "cccc": "Monday", "HH": "15", "hh": "03", "h": "3",
		"mm": "04", "ss": "05", "a": "PM",
	}[token]
}
