package sql

// A plan is what is kept of a parsed text. It is immutable, and its fields are
// exported only so that premapped plans can be stored as JSON.
type plan struct {
	Statements []*statement `json:"statements"`
}

// The commands of a statement.
const (
	commandSelect   = "select"
	commandInsert   = "insert"
	commandUpdate   = "update"
	commandDelete   = "delete"
	commandTruncate = "truncate"
	commandCreate   = "create"
	commandAlter    = "alter"
	commandDrop     = "drop"
	commandBegin    = "begin"
	commandCommit   = "commit"
	// commandLock keeps other transactions out until this one ends.
	commandLock = "lock"
	// commandNothing changes nothing that the model holds, as a comment or a plain index.
	commandNothing = "nothing"
	// commandLookup only reads, in a way that is not modelled. Columns names its output.
	commandLookup = "lookup"
)

type statement struct {
	Command string        `json:"command"`
	With    []commonTable `json:"with,omitempty"`
	// Columns is the select list, or the RETURNING list.
	Columns []namedExpression `json:"columns,omitempty"`
	From    []source          `json:"from,omitempty"`
	Where   *expression       `json:"where,omitempty"`

	Grouped    bool            `json:"grouped,omitempty"`
	GroupBy    []*expression   `json:"groupBy,omitempty"`
	Having     *expression     `json:"having,omitempty"`
	Distinct   bool            `json:"distinct,omitempty"`
	DistinctOn []*expression   `json:"distinctOn,omitempty"`
	OrderBy    []ordering      `json:"orderBy,omitempty"`
	Limit      *expression     `json:"limit,omitempty"`
	Offset     *expression     `json:"offset,omitempty"`
	Values     [][]*expression `json:"values,omitempty"`
	// Combine is "union", "intersect" or "except", of Left and Right.
	Combine string     `json:"combine,omitempty"`
	Left    *statement `json:"left,omitempty"`
	Right   *statement `json:"right,omitempty"`
	// Locks marks SELECT ... FOR UPDATE, and a serializable BEGIN.
	Locks bool `json:"locks,omitempty"`

	// Table is what is written. An update or delete has it as From[0] too.
	Table    string            `json:"table,omitempty"`
	Alias    string            `json:"alias,omitempty"`
	Into     []string          `json:"into,omitempty"`
	Source   *statement        `json:"source,omitempty"`
	Set      []namedExpression `json:"set,omitempty"`
	Conflict *conflict         `json:"conflict,omitempty"`

	Definition *definition `json:"definition,omitempty"`
	// Optional is IF EXISTS or IF NOT EXISTS.
	Optional bool `json:"optional,omitempty"`
}

type commonTable struct {
	Name    string     `json:"name"`
	Columns []string   `json:"columns,omitempty"`
	Body    *statement `json:"body"`
}

// A source is one entry of FROM, joined to those before it. One of Table,
// Common, Query and Function is set.
type source struct {
	Table    string      `json:"table,omitempty"`
	Common   string      `json:"common,omitempty"`
	Query    *statement  `json:"query,omitempty"`
	Function *expression `json:"function,omitempty"`

	Alias   string   `json:"alias"`
	Columns []string `json:"columns,omitempty"`
	// Types goes with Columns for a function that returns records.
	Types   []string    `json:"types,omitempty"`
	Lateral bool        `json:"lateral,omitempty"`
	Outer   bool        `json:"outer,omitempty"`
	On      *expression `json:"on,omitempty"`
	// Using lists the columns that an earlier source already gives.
	Using []string `json:"using,omitempty"`
}

type namedExpression struct {
	Name  string      `json:"name,omitempty"`
	Value *expression `json:"value"`
}

type ordering struct {
	By         *expression `json:"by"`
	Descending bool        `json:"descending,omitempty"`
	NullsFirst bool        `json:"nullsFirst,omitempty"`
}

// A conflict is an ON CONFLICT clause. Without Set it does nothing.
type conflict struct {
	Key   uniqueKey         `json:"key"`
	Set   []namedExpression `json:"set,omitempty"`
	Where *expression       `json:"where,omitempty"`
}

// The forms of expression.
const (
	formNull     = "null"
	formString   = "string"
	formNumber   = "number"
	formBoolean  = "boolean"
	formValue    = "value" // $Name
	formColumn   = "column"
	formStar     = "star"
	formDefault  = "default"
	formAnd      = "and"
	formOr       = "or"
	formNot      = "not"
	formOperator = "operator"
	formIsNull   = "isNull"
	formAny      = "any" // Arguments[0] Name ANY (Arguments[1] or Query)
	formAll      = "all"
	formCase     = "case" // condition, result, ..., else
	formCoalesce = "coalesce"
	formCast     = "cast"
	formCall     = "call"
	formFold     = "aggregate"
	formArray    = "array"
	formRow      = "row"
	formList     = "list" // of IN
	formExists   = "exists"
	formSubquery = "subquery"
)

type expression struct {
	Form string `json:"form"`
	// Name is a constant's text, or the column, operator, function or type.
	Name      string        `json:"name,omitempty"`
	Table     string        `json:"table,omitempty"`
	Arguments []*expression `json:"arguments,omitempty"`
	Query     *statement    `json:"query,omitempty"`

	Distinct bool        `json:"distinct,omitempty"`
	Filter   *expression `json:"filter,omitempty"`
	OrderBy  []ordering  `json:"orderBy,omitempty"`
}

func compound(form, name string, arguments ...*expression) *expression {
	return &expression{Form: form, Name: name, Arguments: arguments}
}

func columnNamed(name string) *expression { return &expression{Form: formColumn, Name: name} }

// contains reports whether found holds for e or a part of it outside subqueries.
func (e *expression) contains(found func(*expression) bool) bool {
	if e == nil {
		return false
	}
	if found(e) {
		return true
	}
	for _, argument := range e.Arguments {
		if argument.contains(found) {
			return true
		}
	}
	return e.Filter.contains(found)
}

// conjuncts returns the conditions that must all hold for e to hold.
func (e *expression) conjuncts() []*expression {
	if e == nil {
		return nil
	}
	if e.Form != formAnd {
		return []*expression{e}
	}
	var all []*expression
	for _, argument := range e.Arguments {
		all = append(all, argument.conjuncts()...)
	}
	return all
}

// expressions returns the statement's own expressions, some of them nil.
func (s *statement) expressions() []*expression {
	all := append([]*expression{s.Where, s.Having, s.Limit, s.Offset}, s.GroupBy...)
	lists := [][]namedExpression{s.Columns, s.Set}
	if s.Conflict != nil {
		all, lists = append(all, s.Conflict.Where), append(lists, s.Conflict.Set)
	}
	for _, list := range lists {
		for _, named := range list {
			all = append(all, named.Value)
		}
	}
	for _, from := range s.From {
		all = append(all, from.On, from.Function)
	}
	for _, order := range s.OrderBy {
		all = append(all, order.By)
	}
	for _, row := range s.Values {
		all = append(all, row...)
	}
	return all
}

// walk visits s and every statement inside it.
func (s *statement) walk(visit func(*statement)) {
	if s == nil {
		return
	}
	visit(s)
	for _, common := range s.With {
		common.Body.walk(visit)
	}
	for _, from := range s.From {
		from.Query.walk(visit)
	}
	for _, inner := range []*statement{s.Left, s.Right, s.Source} {
		inner.walk(visit)
	}
	for _, e := range s.expressions() {
		e.contains(func(part *expression) bool {
			part.Query.walk(visit)
			return false
		})
	}
}
