package differential

import (
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/value"
)

// seed adds the statements and commands that give the stores a scenario's rows.
// A table that the scenario does not declare gets the columns that its rows show.
func (s *Scenario) seed(rows, trace value.Value) error {
	for name, final := range trace.Get("finalState", "postgres").Members() {
		seeded := rows.Get("postgres:" + name)
		s.SQL = append(s.SQL, createTable(name, slices.Concat(seeded.Elems(), final.Elems()), trace.Get("assumptions")))
		for _, row := range seeded.Elems() {
			columns := identifiers(row.Keys())
			s.SQL = append(s.SQL, fmt.Sprintf("insert into %s (%s) select %[2]s from json_populate_record(null::%[1]s, '%[3]s')",
				identifier(name), columns, strings.ReplaceAll(row.JSON(), "'", "''")))
		}
	}
	for _, row := range rows.Get("redis:keys").Elems() {
		key, content := row.Get("key").ToString(), row.Get("value")
		if content.IsArray() || content.IsObject() {
			return fmt.Errorf("the lab seeds only strings in Redis, and %q is none", key)
		}
		s.Redis = append(s.Redis, []string{"set", key, content.ToString()})
	}
	return nil
}

func createTable(name string, rows []value.Value, assumptions value.Value) string {
	var examples value.Builder
	for _, row := range rows {
		for column, cell := range row.Members() {
			if examples.Get(column).Nullish() {
				examples.Set(column, cell)
			}
		}
	}
	types := map[value.Kind]string{value.KindNumber: "float8", value.KindBool: "boolean", value.KindObject: "jsonb", value.KindArray: "jsonb"}
	var parts []string
	for column, example := range examples.Value().Members() {
		kind, known := types[example.Kind()]
		switch {
		case column == "id" && example.IsNumber():
			kind = "serial"
		case !known:
			kind = "text"
		}
		parts = append(parts, identifier(column)+" "+kind)
	}
	for _, assumption := range assumptions.Elems() {
		if columns, found := strings.CutPrefix(assumption.Get("id").Str(), "unique:postgres:"+name+"("); found {
			parts = append(parts, "unique ("+identifiers(strings.Split(strings.TrimSuffix(columns, ")"), ","))+")")
		}
	}
	return fmt.Sprintf("create table if not exists %s (%s)", identifier(name), strings.Join(parts, ", "))
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func identifiers(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = identifier(name)
	}
	return strings.Join(quoted, ", ")
}
