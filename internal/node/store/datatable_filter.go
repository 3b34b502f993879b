package store

import (
	"slices"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

var systemColumnTypes = []table.Column{{Name: "id", Type: "number"}, {Name: "createdAt", Type: "date"}, {Name: "updatedAt", Type: "date"}}

// dataFilter is the node's conditions, with their values as they were written.
type dataFilter struct {
	filter
	conditions []condition
	all        bool
}

type condition struct {
	column, operator string
	value            value.Value
}

func (c condition) takesValue() bool { return !strings.HasPrefix(c.operator, "is") }

func (d dataTable) conditions(p *parameters) dataFilter {
	var filters []filter
	var conditions []condition
	for _, entry := range p.get("filters", "conditions").Elems() {
		c := condition{entry.Get("keyName").StrOr("id"), entry.Get("condition").StrOr("eq"), orBlank(entry, "keyValue")}
		f, ok := dataCondition(c.column, c.operator, c.value)
		if !ok {
			p.fail("The condition on the column %q is not valid", c.column)
		}
		if example := f.want.Get(c.column); !example.Nullish() {
			if cells, err := d.typed(nil, f.want); err == nil {
				f.want = cells
			}
		}
		filters, conditions = append(filters, f), append(conditions, c)
	}
	all := p.text("matchType") == "allConditions"
	return dataFilter{combined(all, filters), conditions, all}
}

// on returns the filter for a table, whose columns are known only if it is declared.
func (f dataFilter) on(schema *table.Schema) (filter, error) {
	var filters []filter
	for _, c := range f.conditions {
		matchesText := c.operator == "like" || c.operator == "ilike"
		if matchesText && !c.value.IsString() || c.takesValue() && c.value.Nullish() && c.operator != "eq" && c.operator != "neq" {
			return nothing, rejected("The condition on the column " + c.column + " has no value that it can use")
		}
		if schema == nil {
			continue
		}
		v, err := c.typedValue(slices.Concat(schema.Columns, systemColumnTypes))
		if err != nil {
			return nothing, err
		}
		typed, _ := dataCondition(c.column, c.operator, v)
		filters = append(filters, typed)
	}
	if schema == nil {
		return f.filter, nil
	}
	return combined(f.all, filters), nil
}

// typedValue returns the condition's value in the type of its column.
func (c condition) typedValue(columns []table.Column) (value.Value, error) {
	i := slices.IndexFunc(columns, func(column table.Column) bool { return column.Name == c.column })
	if i < 0 {
		return c.value, node.Failf("The table has no column %q", c.column)
	}
	if !c.takesValue() || c.value.Nullish() {
		return c.value, nil
	}
	switch v := converted(c.value, columns[i].Type); {
	case v.Defined():
		return v, nil
	case columns[i].Type == "date" && c.value.IsString():
		return v, node.Failf("The value for the column %q is no date", c.column)
	}
	return c.value, rejected("The column " + c.column + " takes only the type " + columns[i].Type)
}

func dataCondition(column, operator string, v value.Value) (filter, bool) {
	switch {
	case operator == "isEmpty":
		return where(column, value.Null, blank), true
	case operator == "isNotEmpty":
		return isNotBlank(column), true
	case operator == "isTrue", operator == "isFalse":
		return compared(column, "eq", value.Bool(operator == "isTrue"))
	case !v.Defined() && operator == "neq":
		return isNull(column), true
	case !v.Defined():
		return nothing, true
	case operator == "eq" && v.Nullish():
		return isNull(column), true
	case operator == "neq" && v.Nullish():
		return isNotNull(column), true
	case operator == "neq":
		differs, _ := compared(column, operator, v)
		return anyOf(differs, isNull(column)), true
	case operator == "like", operator == "ilike":
		pattern := text(v)
		if !strings.Contains(pattern, "%") {
			pattern = "%" + pattern + "%"
		}
		return like(column, pattern, "%", operator == "ilike"), true
	}
	if at, ok := parseTime(v.Str()); ok && operator == "eq" {
		return anyOf(equals(column, v), equals(column, timestamp(at))), true
	}
	return compared(column, operator, v)
}
