package database

import (
	"slices"
	"time"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/date"
	"retryproof/internal/sql"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.Base+"postgres", buildPostgres) }

const newestPostgres = 2.7

type postgres struct {
	version      float64
	operation    string
	query        queryText
	replacements replacements
}

func buildPostgres(_ *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	model, err := outline(sql.Postgres, n, newestPostgres)
	p := &postgres{n.Version, operationOf(n), queryTextOf(n.Parameters), replacementsOf(n)}
	model.Run = func(c node.Context) (node.Output, error) {
		if p.version < 2 {
			items, err := p.runFirstVersion(c)
			return output(items, err, "error")
		}
		items, err := p.run(c)
		return output(items, err, "NodeOperationError")
	}
	return model, err
}

func (p *postgres) connect(c node.Context, options value.Value) connection {
	numbers := options.Get("largeNumbersOutput").Str() == "numbers"
	return connect(c, sql.Session{Dialect: sql.Postgres, BigintsAsNumbers: numbers, DecimalsAsNumbers: numbers, DatesAsText: p.version >= 2.7})
}

func (p *postgres) run(context node.Context) ([]item.Item, error) {
	options, err := context.Param(0, "options")
	if err != nil {
		return nil, err
	}
	c, mode := p.connect(withoutEmptyStrings(context, options), options), options.Get("queryBatching").Str()
	var jobs []job
	var rejected []item.Item
	for i := range c.Input(0) {
		switch j, err := p.job(c, i, options); {
		case err == nil:
			jobs = append(jobs, j)
		case p.rejects(c, err):
			rejected = append(rejected, rejectedRow(i, err))
		default:
			return nil, err
		}
	}
	// Unless each row is on its own, one that is rejected holds back all.
	heldBack := func() bool { return len(rejected) > 0 && mode != independently }
	out, err := p.send(c, screening(jobs, heldBack()), mode)
	if misfits := misfitsOf(err); misfits != nil && p.rejects(c, err) {
		for _, misfit := range slices.Backward(misfits) {
			rejected = append(rejected, rejectedRow(jobs[misfit.Index].items[0], node.Failf("%s", misfit.Reason)))
			jobs = slices.Delete(jobs, misfit.Index, misfit.Index+1)
		}
		slices.SortFunc(rejected, func(a, b item.Item) int { return a.Pairs[0].Item - b.Pairs[0].Item })
		if !heldBack() {
			out, err = p.send(c, jobs, mode)
		}
	}
	if heldBack() && halt.As(err) == nil {
		return rejected, nil
	}
	for _, failure := range rejected {
		out = slices.Insert(out, min(failure.Pairs[0].Item, len(out)), failure)
	}
	return out, err
}

// screening makes the first job hold every row against its table, as the node does before it sends any.
// With only, nothing else is sent.
func screening(jobs []job, only bool) []job {
	if len(jobs) == 0 || !jobs[0].row.Cells.Defined() {
		return jobs
	}
	rows := make([]sql.Candidate, len(jobs))
	for i, j := range jobs {
		rows[i] = j.row
	}
	if jobs = slices.Clone(jobs); only {
		jobs = []job{jobFor(jobs[0].items[0], sql.Idle())}
	}
	jobs[0].query = jobs[0].query.Screening(rows)
	return jobs
}

// rejects reports whether the node goes on after it found fault with a row before sending it.
func (p *postgres) rejects(c connection, err error) bool {
	return node.Continues(c, err) && (p.operation == insert || p.operation == update || p.operation == upsert)
}

func rejectedRow(index int, err error) item.Item {
	return item.From(index, value.Object(value.M("error", errorObject(err).With("message", value.String(err.Error())))))
}

func (p *postgres) send(c connection, jobs []job, mode string) ([]item.Item, error) {
	// With no rows the node outputs a success, but for a query that only selects.
	silent := func(jobs []job) bool {
		return p.operation == selectRows || p.version >= 2.3 && allSelect(sql.Postgres, jobs)
	}
	if mode != independently && mode != transaction {
		results, _, err := c.send(jobs, false)
		if misfitsOf(err) != nil {
			return nil, err
		}
		if err != nil {
			return failedTogether(c, err)
		}
		out := itemsByStatement(results)
		if len(out) == 0 && !silent(jobs) {
			out = []item.Item{{JSON: success(), Pairs: item.PairWithAll(len(jobs))}}
		}
		return out, nil
	}
	return c.sendEach(jobs, batch{
		wrapped: mode == transaction,
		succeeded: func(place int, results []sql.Result) []item.Item {
			if p.version < 2.3 {
				results = last(results)
			}
			switch out := itemsOf(results, place); {
			case len(out) > 0 || silent(jobs[place:place+1]):
				return out
			case p.version < 2.3:
				return []item.Item{item.From(place, value.Object(value.M("json", success())))}
			}
			return []item.Item{item.From(place, success())}
		},
		failed: func(place int, err error) item.Item {
			return item.From(place, value.Object(value.M("error", errorObject(err))))
		},
	})
}

func last(results []sql.Result) []sql.Result { return results[max(len(results)-1, 0):] }

func itemsOf(results []sql.Result, index int) []item.Item {
	var items []item.Item
	for _, result := range results {
		items = append(items, rowItems(result, item.PairWith(index))...)
	}
	return items
}

func (p *postgres) job(c connection, index int, options value.Value) (job, error) {
	if p.operation == executeQuery {
		return p.queryJob(c, index, options)
	}
	f, err := c.form(index)
	switch {
	case err != nil:
		return job{}, err
	case p.operation == selectRows:
		return f.selectJob()
	case p.operation == deleteTable:
		return f.deleteJob()
	}
	cells, keys, err := p.cells(f, c.session.Now)
	if err != nil {
		return job{}, err
	}
	j, err := p.writeJob(c, f, cells, keys)
	j.row = sql.Candidate{Table: f.operation().Table, Cells: cells}
	return j, err
}

func (p *postgres) writeJob(c connection, f form, cells value.Value, keys []string) (job, error) {
	index, o, others := f.index, f.returning(), cells.Without(keys...)
	switch {
	case p.operation == insert && cells.Len() == 0 && p.version < 2.6:
		return job{}, node.Failf("The item has no fields to insert")
	case p.operation == insert:
		return jobFor(index, o.Insert([]value.Value{cells}, skipping(f.Get("options", "skipOnConflict")))), nil
	case len(keys) == 0 || !cells.Get(keys[0]).Truthy() && (p.operation == upsert || p.version < 2.2 && f.Get("dataMode").StrOr(autoMap) == autoMap):
		return job{}, node.Failf("The item has no value for the column to match on")
	case p.operation == upsert && cells.Len() > 1:
		return jobFor(index, o.Insert([]value.Value{cells}, &sql.Conflict{Key: keys, Update: others.Keys()})), nil
	}
	o.Where = equalTo(cells, keys)
	if p.operation == update && p.version >= 2.2 {
		if err := requireRow(c, index, o); err != nil {
			return job{}, err
		}
	}
	if others.Len() == 0 {
		return job{}, node.Failf("The item has no fields besides those to match on")
	}
	return jobFor(index, o.Update(others)), nil
}

// requireRow is the separate query with which Update looks for its row first.
func requireRow(c connection, index int, o sql.Operation) error {
	o.Output = nil
	results, _, err := c.send([]job{jobFor(index, o.Select(nil, value.Int(1), false))}, false)
	if err == nil && len(results[0].Rows) == 0 {
		return node.Failf("No row matches the one to update")
	}
	return err
}

// cells returns the row to write, and the columns to match on.
func (p *postgres) cells(f form, now time.Time) (cells value.Value, keys []string, err error) {
	if p.version < 2.2 {
		cells, keys = f.simpleCells(p.operation != insert)
		return cells, keys, nil
	}
	mapper := f.Get("columns")
	if p.operation != insert {
		keys = texts(mapper.Get("matchingColumns"))
	}
	if mapper.Get("mappingMode").Str() == autoMap {
		return f.input, keys, nil
	}
	cells = value.Assign(mapper.Get("value"))
	for _, field := range mapper.Get("schema").Elems() {
		name, fieldType := field.Get("id").Str(), field.Get("type").Str()
		if !cells.Has(name) {
			continue
		}
		cell, valid := converted(fieldType, cells.Get(name), now)
		if !valid || cell.Nullish() && p.operation == insert && field.Get("required").Truthy() && fieldType != "boolean" {
			return cells, keys, &node.Error{Name: "ExpressionError", Message: "The value for the column " + name + " is missing or of the wrong type"}
		}
		cells = cells.With(name, cell)
	}
	return cells, keys, nil
}

// converted gives a cell the type that the editor noted for its column.
func converted(fieldType string, cell value.Value, now time.Time) (value.Value, bool) {
	switch {
	case fieldType == "string" || cell.Nullish():
		return cell, true
	case fieldType == "dateTime":
		moment, valid := date.Parse(cell.ToString(), now)
		return value.String(moment.Format("2006-01-02T15:04:05.000Z07:00")), valid
	}
	return cast.To(fieldType, cell)
}
