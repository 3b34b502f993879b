package logic

import (
	"cmp"
	"math"
	"time"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/date"
	"retryproof/internal/value"
)

// momentDateTime is version 1 of Date & Time. It works in the zone of n8n's process, taken to be UTC.
func momentDateTime(p *parameters, in item.Item) (item.Item, error) {
	compute := formatMoment
	if p.text("format", "action") == "calculate" {
		compute = shiftMoment
	}
	result, err := compute(p, p.get(value.Undefined, "value"))
	in.JSON = in.JSON.With(p.text("data", "dataPropertyName"), value.String(result))
	return in, err
}

func formatMoment(p *parameters, given value.Value) (string, error) {
	from, to := time.UTC, time.UTC
	if p.option("fromTimezone")+p.option("toTimezone") != "" {
		own := p.context.Now().Location().String()
		var fromKnown, toKnown bool
		from, fromKnown = date.Zone(cmp.Or(p.option("fromTimezone"), own))
		if to, toKnown = date.Zone(cmp.Or(p.option("toTimezone"), own)); !fromKnown || !toKnown {
			return "", halt.Unsupported("an unknown time zone is not modelled")
		}
	}
	if !given.Defined() {
		return "", halt.Unsupported("formatting a missing date, for which n8n drops the item, is not modelled")
	}
	moment, ok := momentOf(given, from)
	if format := p.option("fromFormat"); format != "" && math.IsNaN(given.ToNumber()) {
		var err error
		if moment, err = date.ParseMoment(given.ToString(), format, from); err != nil {
			return "", err
		}
	} else if !ok {
		return "", node.Failf("The value is no date")
	}
	defaultFormat := "MM/DD/YYYY"
	if p.flag(false, "custom") {
		defaultFormat = ""
	}
	return date.FormatMoment(moment.In(to), p.text(defaultFormat, "toFormat"))
}

func shiftMoment(p *parameters, given value.Value) (string, error) {
	moment, ok := date.ParseJavaScript(given.Str())
	if format := p.option("fromFormat"); format != "" {
		var err error
		if moment, err = date.ParseMoment(given.ToString(), format, time.UTC); err != nil {
			return "", err
		}
	} else if given.IsNumber() {
		moment = time.UnixMilli(int64(given.IntOr(0)))
	} else if !ok {
		return "", node.Failf("The value is no date")
	}
	amount := p.get(value.Int(0), "duration").ToNumber()
	if !(math.Abs(amount) < 1e15) {
		amount = 0
	}
	if p.text("add", "operation") != "add" {
		amount = -amount
	}
	return shift(moment.UTC(), amount, p.text("days", "timeUnit")).Format("2006-01-02T15:04:05.000Z"), nil
}

// shift rounds to whole months and days, as Moment.js does.
func shift(t time.Time, amount float64, unit string) time.Time {
	if months, ok := map[string]float64{"years": 12, "quarters": 3, "months": 1}[unit]; ok {
		return date.AddMonths(t, int(math.Round(amount*months)))
	}
	if days, ok := map[string]float64{"weeks": 7, "days": 1}[unit]; ok {
		return t.AddDate(0, 0, int(math.Round(amount*days)))
	}
	ms := map[string]float64{"hours": 3_600_000, "minutes": 60_000, "seconds": 1000, "milliseconds": 1}[unit]
	return time.UnixMilli(t.UnixMilli() + int64(amount*ms)).UTC()
}
