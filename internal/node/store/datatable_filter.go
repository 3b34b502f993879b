package store

import (
	"slices"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// conditions reads the node's filter and the columns that it tests.
func (d dataTable) conditions(p *parameters) (filter, []string) {
	var filters []filter
	var columns []string
	for _, condition := range p.get("filters", "conditions").Elems() {
		column := condition.Get("keyName").StrOr("id")
		f, ok := dataCondition(column, condition.Get("condition").StrOr("eq"), orBlank(condition, "keyValue"))
		if !ok {
			p.fail("The condition on the column %q is not valid", column)
		}
		if example := f.want.Get(column); !example.Nullish() {
			if cells, err := d.typed(nil, f.want); err == nil {
				f.want = cells
			}
		}
		filters, columns = append(filters, f), append(columns, column)
	}
	return combined(p.text("matchType") == "allConditions", filters), columns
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
		return like(column, pattern, "%", operator == "ilike"), v.IsString()
	}
	if at, ok := parseTime(v.Str()); ok && operator == "eq" {
		return anyOf(equals(column, v), equals(column, timestamp(at))), true
	}
	return compared(column, operator, v)
}

func checkColumns(schema *table.Schema, names []string) error {
	for _, name := range names {
		if schema != nil && !slices.Contains(systemColumns, name) &&
			!slices.ContainsFunc(schema.Columns, func(column table.Column) bool { return column.Name == name }) {
			return node.Failf("The table has no column %q", name)
		}
	}
	return nil
}
