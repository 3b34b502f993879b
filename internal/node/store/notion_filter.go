package store

import (
	"slices"
	"strings"
	"time"

	"retryproof/internal/value"
)

// notionFilter returns a query's filter and its source. ok is false if the
// filter cannot be evaluated.
func notionFilter(p *parameters) (f filter, source value.Value, ok bool) {
	all := p.text("matchType") == "allFilters"
	switch old := p.get("options", "filter"); {
	case old.Has("singleCondition"):
		source = value.Array(old.Get("singleCondition"))
	case old.Has("multipleCondition"):
		return nothing, old, false
	case p.text("filterType") == "json":
		source = p.get("filterJson")
		if parsed, err := value.Parse([]byte(source.Str())); err == nil {
			source = parsed
		}
		f, ok = apiFilter(source, p.c.Now())
		return f, source, ok
	case p.text("filterType") == "manual":
		source = p.get("filters", "conditions")
	}
	var filters []filter
	for _, entry := range source.Elems() {
		property := propertyOf(entry.Get("key"))
		if f, ok = property.test(entry.Get("condition").Str(), property.given(entry), p.c.Now()); !ok {
			return nothing, source, false
		}
		filters = append(filters, f)
	}
	return combined(all, filters), source, true
}

// apiFilter reads a filter in the API's own JSON.
func apiFilter(source value.Value, now time.Time) (filter, bool) {
	if list := source.Get("and").Or(source.Get("or")); list.IsArray() {
		filters := make([]filter, list.Len())
		for i, part := range list.Elems() {
			var ok bool
			if filters[i], ok = apiFilter(part, now); !ok {
				return nothing, false
			}
		}
		return combined(source.Has("and"), filters), true
	}
	for kind, test := range source.Members() {
		if keys := test.Keys(); len(keys) == 1 {
			return pageProperty{source.Get("property").Str(), kind}.test(keys[0], test.Get(keys[0]), now)
		}
	}
	return nothing, false
}

var (
	// settable lists the kinds of property whose value a workflow sets. Notion
	// computes the others, such as formulas, from what the export does not show.
	settable = []string{
		"title", "rich_text", "number", "checkbox", "select", "status", "multi_select", "relation",
		"people", "files", "email", "url", "phone_number", "date", "created_time",
	}
	notionOperators = map[string]string{
		"greater_than": "gt", "less_than": "lt", "greater_than_or_equal_to": "gte", "less_than_or_equal_to": "lte",
		"after": "gt", "before": "lt", "on_or_after": "gte", "on_or_before": "lte",
	}
	periodDays = map[string]int{"past_week": -7, "past_month": -30, "past_year": -365, "next_week": 7, "next_month": 30, "next_year": 365}
)

func (p pageProperty) test(condition string, v value.Value, now time.Time) (filter, bool) {
	column := p.cell()
	f, ok := p.plainTest(column, condition, v, now)
	if !ok || !slices.Contains(settable, p.kind) {
		return nothing, false
	}
	if p.kind != "date" {
		return f, true
	}
	return filter{
		want: one(column, dateCell(f.want.Get(column), value.Null)),
		match: func(cells value.Value) bool {
			return f.match(one(column, cells.Get(column, "start").Or(cells.Get(column))))
		},
	}, true
}

func (p pageProperty) plainTest(column, condition string, v value.Value, now time.Time) (filter, bool) {
	isList := p.kind == "multi_select" || p.kind == "relation" || p.kind == "people"
	switch {
	case condition == "is_empty":
		return isBlank(column), true
	case condition == "is_not_empty":
		return isNotBlank(column), true
	case p.kind == "checkbox":
		wanted := v.Truthy() == (condition == "equals")
		return where(column, value.Bool(wanted), func(cell value.Value) bool { return cell.Truthy() == wanted }), true
	case condition == "equals" && p.kind == "date":
		day := text(v)[:min(len(text(v)), len(time.DateOnly))]
		return hasText(column, day, strings.HasPrefix), true
	case condition == "equals":
		return equals(column, v), true
	case condition == "does_not_equal":
		return filter{match: not(equals(column, v)).match, want: one(column, beyond(v, 1))}, true
	case condition == "contains" && isList:
		return where(column, value.Array(v), func(cell value.Value) bool { return slices.Contains(texts(cell), text(v)) }), true
	case condition == "contains":
		return hasText(column, text(v), strings.Contains), true
	case condition == "does_not_contain":
		f, _ := p.plainTest(column, "contains", v, now)
		return not(f), true
	case condition == "starts_with":
		return hasText(column, text(v), strings.HasPrefix), true
	case condition == "ends_with":
		return hasText(column, text(v), strings.HasSuffix), true
	case periodDays[condition] != 0:
		days := periodDays[condition]
		from, _ := compared(column, "gte", timestamp(now.AddDate(0, 0, min(days, 0))))
		to, _ := compared(column, "lte", timestamp(now.AddDate(0, 0, max(days, 0))))
		return allOf(from, to), true
	}
	return compared(column, notionOperators[condition], v)
}
