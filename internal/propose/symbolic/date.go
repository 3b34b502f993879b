package symbolic

import (
	"strings"

	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
	"retryproof/internal/world"
)

const dateMethods = "getTime valueOf toMillis toJSDate setZone toUTC toLocal startOf endOf plus minus diff diffNow toDateTime toDate toSeconds " +
	"toISO toISOString setDate setHours setMinutes setMonth setFullYear"

// writtenDate names an opaque term that is the date args[0] as text.
const writtenDate = "written date"

func currentTime() *term {
	return &term{op: now, value: value.Number(float64(world.Epoch.UnixMilli()))}
}

// date returns a date's milliseconds.
func (r *reader) date(t *term) *term {
	inner := t
	for inner.op == same && inner.kind != shape.Number {
		inner = inner.args[0]
	}
	switch {
	case inner.op == opaque && inner.name == writtenDate:
		return inner.args[0]
	case inner.op == now:
		return &term{op: now, value: inner.value}
	case inner.op == moment || inner.isNumeric():
		return inner
	case inner.op == joined:
		r.expectDayAndTime(inner.args)
	}
	r.expect(t, shape.Date, false)
	return apply(moment, t)
}

// expectDayAndTime suits a date that is put together from a day and a time of day.
func (r *reader) expectDayAndTime(pieces []*term) {
	patterns := []string{`/^2026-01-(?:07|08|1\d)$/`, `/^10:3\d$/`}
	for _, piece := range pieces {
		if piece.op != constant && len(patterns) > 0 {
			r.wish(piece, shape.Goal{Test: shape.Matches, Operand: value.String(patterns[0])})
			patterns = patterns[1:]
		}
	}
}

func unitMs(unit string) float64 {
	return map[string]float64{
		"second": 1e3, "minute": 6e4, "hour": 36e5, "day": 864e5, "date": 864e5, "week": 6048e5, "month": 2592e6, "year": 31536e6, "fullyear": 31536e6,
	}[strings.TrimSuffix(strings.ToLower(unit), "s")]
}

func (r *reader) dateMethod(receiver *term, name string, args []*term) *term {
	subject := argument(args, 0)
	switch name {
	case "toDateTime", "toDate":
		if subject.value.Str() == "ms" {
			r.expect(receiver, shape.Number, true)
			return r.convert(receiver, shape.Number)
		}
		return r.date(receiver)
	case "toISO", "toISOString":
		return &term{op: opaque, name: writtenDate, args: []*term{receiver}}
	case "toSeconds":
		return scale(receiver, 1e-3)
	case "plus", "minus":
		offset := subject.value.Num() * unitMs(argument(args, 1).value.Str())
		for _, p := range subject.parts {
			offset += p.is.value.Num() * unitMs(p.key)
		}
		if name == "minus" {
			offset = -offset
		}
		return apply(sum, receiver, fixed(value.Number(offset)))
	case "diff", "diffNow":
		if name == "diffNow" {
			args = append([]*term{currentTime()}, args...)
		}
		span, unit := apply(sum, receiver, scale(r.date(argument(args, 0)), -1)), argument(args, 1).value.StrOr("seconds")
		return objectOf(part{key: unit, is: scale(span, 1/unitMs(unit))})
	}
	// This is date.setDate(date.getDate() + n) and its like, which change the date itself.
	if unit, sets := strings.CutPrefix(name, "set"); sets && receiver.op == now && subject.op == sum {
		receiver.value = value.Number(receiver.value.Num() + subject.args[1].value.Num()*unitMs(unit))
	}
	return receiver
}
