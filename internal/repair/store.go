package repair

import (
	"strings"

	"retryproof/internal/sql"
	"retryproof/internal/value"
)

// claimsTable holds one row for each claim, in either store.
const claimsTable = TablePrefix + "claims"

// The states of a claim.
const (
	// stateSeen is an event that has been let in. It has no other state.
	stateSeen    = "seen"
	statePending = "pending"
	stateDone    = "done"
	// stateRefused may be claimed again, because the provider did nothing.
	stateRefused = "refused"
	// stateUnknown is a call that failed, and may have had its effect all the same.
	stateUnknown = "unknown"
)

// claimKey is a claim's key, as two expressions for text. The event's part may be long.
type claimKey struct{ prefix, event string }

func queryNode(name string, parameters ...string) value.Value {
	return newNode("postgres", 2.6, fields("operation", "executeQuery", "query", sql.Premapped(name),
		"options", fields("queryReplacement", expression("["+strings.Join(parameters, ", ")+"]"))))
}

// The columns of the Data Table. place is the item's position in its run.
var dataColumns = [][2]string{{"claim", "string"}, {"state", "string"}, {"answer", "string"}, {"place", "number"}}

func createTableNode() value.Value {
	var columns []value.Value
	for _, column := range dataColumns {
		columns = append(columns, fields("name", column[0], "type", column[1]))
	}
	return newNode("dataTable", 1.1, fields("resource", "table", "operation", "create", "tableName", claimsTable,
		"columns", fields("column", value.Array(columns...)), "options", fields("createIfNotExists", value.True)))
}

// rowNode works on the row with a key. cells is undefined for a read.
func rowNode(operation, key string, cells value.Value) value.Value {
	parameters := fields("operation", operation, "dataTableId", fields("__rl", value.True, "mode", "name", "value", claimsTable),
		"filters", fields("conditions", value.Array(fields("keyName", "claim", "keyValue", expression(key)))))
	if !cells.Defined() {
		return newNode("dataTable", 1.1, parameters.With("limit", value.Int(1)))
	}
	var schema []value.Value
	for _, column := range dataColumns {
		schema = append(schema, fields("id", column[0], "displayName", column[0], "required", value.False, "defaultMatch", value.False,
			"display", value.True, "type", column[1], "removed", value.Bool(!cells.Has(column[0]))))
	}
	columns := fields("mappingMode", "defineBelow", "value", cells, "matchingColumns", value.EmptyArray, "schema", value.Array(schema...))
	return newNode("dataTable", 1.1, parameters.With("columns", columns).With("options", value.EmptyObject))
}

// chain adds nodes from left to right, beside one node of the source.
type chain struct {
	*editor
	anchor spot
	// subject ends the nodes' names.
	subject string
}

// next adds a node in the next column.
func (c *chain) next(role string, n value.Value) string {
	name := c.beside(role, 0, n)
	c.anchor.column++
	return name
}

// beside adds a node above or below the next column, which stays free.
func (c *chain) beside(role string, row int, n value.Value) string {
	return c.add(role+": "+c.subject, spot{c.anchor.anchor, c.anchor.column, row}, n)
}

// then adds a node in the next column, and connects an output to it.
func (c *chain) then(from port, role string, n value.Value) port {
	to := port{node: c.next(role, n)}
	c.connect(from, to)
	return to
}

// turnstile is the nodes that claim each item and part those that won from those that lost.
type turnstile struct {
	// first and keep both take the items.
	first, keep string
	// rows is the node that outputs each item's claim, and decide the If node.
	rows, decide string
	won, lost    port
}

// claimOptions says what a turnstile claims.
type claimOptions struct {
	key   claimKey
	state string
	// whole claims a run and not its items. firstOnly lets only the first item through.
	whole, firstOnly bool
}

func (c *chain) turnstile(store Store, o claimOptions) turnstile {
	var t turnstile
	single := o.whole || o.firstOnly
	if store == DataTable {
		t.first = c.next("Table", once(createTableNode(), single))
		key := o.key.prefix + " + " + o.key.event
		t.rows = c.then(port{node: t.first}, "Look up", rowNode("upsert", key, fields("claim", expression(key), "place", expression("$itemIndex")))).node
	} else {
		t.first = c.next("Claim", once(queryNode("claim", o.key.prefix, o.key.event, quote(o.state)), single))
		t.rows = t.first
	}
	t.keep = c.beside("Keep input", 1, keepNode())
	c.anchor.column++
	c.connect(port{node: t.rows}, port{t.keep, 1})
	row := output(t.rows) + ".all()[$itemIndex].json"
	if single {
		row = output(t.rows) + ".first().json"
	}
	test := row + ".won"
	if store == DataTable {
		test = "(" + row + ".state || " + quote(stateRefused) + ") === " + quote(stateRefused)
	}
	t.decide = c.then(port{node: t.keep}, "Is new", once(ifNode(test), o.firstOnly)).node
	t.won, t.lost = port{t.decide, 0}, port{t.decide, 1}
	if store == DataTable {
		mark := c.then(t.won, "Claim", once(rowNode("update", t.row(single)+".claim", fields("state", o.state)), single))
		keep := c.next("Keep input", keepNode())
		c.connect(t.won, port{keep, 0})
		c.connect(mark, port{keep, 1})
		t.won = port{node: keep}
	}
	return t
}

// place returns the expression for where an item stood in the turnstile's input.
func (t turnstile) place(single bool) string {
	if single {
		return "0"
	}
	return output(t.decide) + ".item.pairedItem.item"
}

// row returns the expression for an item's claim, for any node after the turnstile.
func (t turnstile) row(single bool) string {
	return output(t.rows) + ".all()[" + t.place(single) + "].json"
}
