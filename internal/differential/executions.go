package differential

import (
	"cmp"
	"context"
	"slices"

	"retryproof/internal/differential/compare"
	"retryproof/internal/value"
)

// executions reads a workflow's executions with an id above after from n8n's database.
func (l *Lab) executions(ctx context.Context, w *Workflow, after int) ([]Execution, error) {
	rows, err := l.database.QueryContext(ctx, `select e.id, e.status, d.data from execution_entity e
		left join execution_data d on d.executionId=e.id where e.workflowId=? and e.id>? order by e.id`, w.id, after)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []Execution{}
	for rows.Next() {
		var e Execution
		var data []byte
		if err := rows.Scan(&e.ID, &e.Status, &data); err != nil {
			return nil, err
		}
		result := unflatten(jsonOrText(data), 0, nil).Get("resultData")
		e.Nodes = nodeRuns(result.Get("runData"))
		if e.Error = failure(result.Get("error")); e.Error != nil {
			e.Error.LastNode = result.Get("lastNodeExecuted").Str()
		}
		all = append(all, e)
	}
	return all, rows.Err()
}

// unflatten reads stored execution data: an array in whose containers each
// string is an index into that array. A cycle ends in null.
func unflatten(table value.Value, index int, path []int) value.Value {
	if slices.Contains(path, index) {
		return value.Null
	}
	follow := func(v value.Value) value.Value {
		if !v.IsString() {
			return v
		}
		return unflatten(table, v.IntOr(-1), append(path, index))
	}
	switch entry := table.At(index); entry.Kind() {
	case value.KindArray:
		elems := make([]value.Value, entry.Len())
		for i, elem := range entry.Elems() {
			elems[i] = follow(elem)
		}
		return value.Array(elems...)
	case value.KindObject:
		var object value.Builder
		for key, member := range entry.Without("stack").Members() {
			object.Set(key, follow(member))
		}
		return object.Value()
	default:
		return entry
	}
}

func nodeRuns(runData value.Value) []NodeRun {
	var stored []value.Member
	for name, runs := range runData.Members() {
		for _, run := range runs.Elems() {
			stored = append(stored, value.M(name, run))
		}
	}
	slices.SortStableFunc(stored, func(a, b value.Member) int {
		return cmp.Compare(a.Value.Get("executionIndex").Num(), b.Value.Get("executionIndex").Num())
	})
	runs := make([]NodeRun, len(stored))
	for i, s := range stored {
		run := NodeRun{Node: s.Key, Status: s.Value.Get("executionStatus").Str(), Error: failure(s.Value.Get("error"))}
		if main := s.Value.Get("data", "main"); main.IsArray() {
			run.ItemCounts, run.Output = make([]int, main.Len()), make([][]value.Value, main.Len())
			for o, items := range main.Elems() {
				run.ItemCounts[o], run.Output[o] = items.Len(), make([]value.Value, items.Len())
				for j, item := range items.Elems() {
					run.Output[o][j] = trim(item.Get("json"))
				}
			}
		}
		runs[i] = run
	}
	return runs
}

func failure(stored value.Value) *Failure {
	if !stored.Truthy() {
		return nil
	}
	return &Failure{Name: stored.Get("name").Str(), HTTPCode: stored.Get("httpCode").Str()}
}

// trim leaves transport details, a data table's metadata and error prose out of an item.
func trim(item value.Value) value.Value {
	if item.Has("webhookUrl") {
		item = item.Without(compare.Transport()...)
	}
	if item.Has("projectId") {
		item = value.Object(value.M("name", item.Get("name")))
	}
	for _, key := range []string{"error", "details"} {
		if item.Has(key) {
			item = item.With(key, scrub(item.Get(key)))
		}
	}
	return item
}

// scrub keeps the shape of an error but not its prose.
func scrub(v value.Value) value.Value {
	for key, member := range v.Members() {
		if member.Truthy() && (key == "message" || key == "messages" || key == "description") {
			v = v.With(key, value.String("<text>"))
		} else {
			v = v.With(key, scrub(member))
		}
	}
	return v
}
