package logic

import (
	"math"
	"strings"
	"time"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/date"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("dateTime", 2, buildDateTime) }

// dateOperation is an operation of version 2, which Luxon carries out.
type dateOperation struct {
	// outputName is the default name of the result.
	outputName string
	// dates names the parameters that become a and b.
	dates []string
	// defaults has the other parameters, which become p.
	defaults string
	luxon    string
}

func dateOperationNamed(name string) dateOperation {
	const shift = `{"timeUnit": "days", "duration": 0}`
	switch name {
	case "getCurrentDate":
		return dateOperation{"currentDate", nil, `{"includeTime": true}`,
			`[DateTime.now().setZone(p.options?.timezone || $date.zone)].map(now => now.isValid ? (p.includeTime ? now : now.startOf('day')).toString() : undefined)[0]`}
	case "addToDate":
		return dateOperation{"newDate", []string{"magnitude"}, shift, `a.plus({ [p.timeUnit]: p.duration }).toString()`}
	case "subtractFromDate":
		return dateOperation{"newDate", []string{"magnitude"}, shift, `a.minus({ [p.timeUnit]: p.duration }).toString()`}
	case "formatDate":
		return dateOperation{"formattedDate", []string{"date"}, `{"format": "MM/dd/yyyy", "customFormat": ""}`, `a.toFormat(p.format === 'custom' ? p.customFormat : p.format)`}
	case "roundDate":
		return dateOperation{"roundedDate", []string{"date"}, `{"mode": "roundDown", "toNearest": "month", "to": "month"}`,
			`(p.mode === 'roundDown' ? a.startOf(p.toNearest) : a.plus({ [p.to]: 1 }).startOf(p.to)).toString()`}
	case "getTimeBetweenDates":
		return dateOperation{"timeDifference", []string{"startDate", "endDate"}, `{"units": ["day"]}`,
			`p.options?.isoString ? b.diff(a, p.units).toString() : b.diff(a, p.units).toObject()`}
	case "extractDate":
		return dateOperation{"datePart", []string{"date"}, `{"part": "month"}`, `p.part === 'week' ? a.weekNumber : a.get(p.part)`}
	}
	return dateOperation{}
}

func buildDateTime(n *workflow.Node) (node.Model, error) {
	if n.Version < 2 {
		return pure(mapItems(momentDateTime)), requireSet(n, "value")
	}
	name := n.Parameters.Get("operation").StrOr("getCurrentDate")
	operation := dateOperationNamed(name)
	if operation.luxon == "" {
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", name)
	}
	defaults := value.MustParse(operation.defaults)
	luxon := script.Compile(value.String(`={{ (() => { try {
		const p = $date.parameters;
		const [a, b] = $date.dates.map(d => (d.format ? DateTime.fromFormat(d.text, d.format) : DateTime.fromMillis(d.ms)).setZone(d.zone));
		return a?.invalidReason === 'unparsable' ? undefined : ` + operation.luxon + `
	} catch (e) { return undefined } })() }}`))
	return pure(mapItems(func(p *parameters, in item.Item) (item.Item, error) {
		if !p.flag(false, "options", "includeInputFields") {
			in = item.Item{}
		}
		result, err := operation.compute(p, luxon, value.Assign(defaults, p.get(value.EmptyObject)))
		in.JSON = in.JSON.With(p.text(operation.outputName, "outputFieldName"), result)
		p.err = asOperationError(p.err)
		return in, err
	})), nil
}

func (o dateOperation) compute(p *parameters, luxon *script.Template, evaluated value.Value) (value.Value, error) {
	formats, zone := o.outputName == "formattedDate", p.context.Now().Location().String()
	var dates []value.Value
	for _, name := range o.dates {
		given := p.get(value.String(""), name)
		if formats && given.Nullish() {
			return given, nil
		}
		described, ok := describeDate(p, name, given, formats)
		if !ok {
			return given, node.Failf("The parameter %s is no date", name)
		}
		dates = append(dates, described)
	}
	arguments := value.Object(value.M("parameters", evaluated), value.M("dates", value.Array(dates...)), value.M("zone", value.String(zone)))
	result, err := luxon.Eval(p.context.Scripts(), p.context.With("$date", arguments), p.index)
	if err == nil && result.Nullish() {
		err = node.Failf("The date, zone or unit is not valid")
	}
	return result, err
}

// describeDate tells Luxon the moment, or the text and format, and the zone to see it in.
func describeDate(p *parameters, name string, given value.Value, formats bool) (value.Value, bool) {
	now := p.context.Now()
	zone, format := now.Location().String(), ""
	moment, ok := momentOf(given, time.UTC)
	if isDateObject(p.context, p.index, p.context.Node().Parameters.Get(name).Str(), given, "isLuxonDateTime") {
		if moment.Format("-07:00") != moment.In(now.Location()).Format("-07:00") {
			zone = "UTC" + moment.Format("-07:00")
		}
	} else if formats {
		if format = p.option("fromFormat"); !p.flag(false, "options", "timezone") {
			zone = "Etc/UTC"
			// n8n keeps the whole hours of an offset east of Greenwich.
			if _, offset, east := strings.Cut(given.Str(), "+"); east {
				zone = "Etc/GMT-" + value.Number(value.String(offset[:min(2, len(offset))]).ToNumber()).ToString()
			}
		}
	}
	described := value.Object(value.M("zone", value.String(zone)), value.M("ms", value.Number(float64(moment.UnixMilli()))))
	if format != "" && given.IsString() {
		return described.With("text", given).With("format", value.String(format)), true
	}
	return described, ok
}

// momentOf reads a date, or a Unix time, which is in seconds if it has a fraction or fewer than twelve characters.
func momentOf(given value.Value, zone *time.Location) (time.Time, bool) {
	n := given.ToNumber()
	if math.IsNaN(n) {
		return date.ParseDay(given.Str(), zone)
	}
	if n != math.Trunc(n) {
		n *= 1000
	}
	if len(value.Number(n).ToString()) < 12 {
		n *= 1000
	}
	return time.UnixMilli(int64(n)).UTC(), math.Abs(n) <= 8.64e15
}
