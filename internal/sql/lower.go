package sql

import (
	"cmp"
	"slices"
	"strings"

	"retryproof/internal/halt"
)

// A mapper lowers one statement from the parser's tree to a plan.
type mapper struct {
	dialect Dialect
	// common lists the WITH names in scope.
	common []string
	// selecting is the SELECT whose select list is being lowered, or nil.
	selecting *statement
}

// lowerTop lowers a whole statement. One that only reads, but in a way that is
// not modelled, becomes a lookup.
func (d Dialect) lowerTop(t tree) (statements []*statement) {
	err := catch(func() { statements = mapper{dialect: d}.top(t) })
	switch {
	case err == nil:
		return statements
	case halt.As(err) != nil && onlyReads(t):
		return []*statement{d.lookup(t.get("SelectStmt"))}
	}
	panic(abort{err})
}

func onlyReads(t tree) bool {
	return t.has("VariableShowStmt") || t.has("SelectStmt") && !t.some(func(key string, member tree) bool {
		switch key {
		case "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt", "intoClause":
			return true
		case "FuncCall":
			return !harmlessFunction(member.lastName("funcname"))
		}
		return false
	})
}

func (d Dialect) lookup(t tree) *statement {
	for t.has("larg") {
		t = t.get("larg")
	}
	s := &statement{Command: commandLookup}
	for _, from := range t.list("fromClause") {
		if relation := from.get("RangeVar"); relation.has() && s.Table == "" {
			s.Table = d.TableName(relation.text("schemaname"), relation.text("relname"))
		}
	}
	for _, target := range t.list("targetList") {
		s.Columns = append(s.Columns, namedExpression{Name: outputName(target.get("ResTarget"))})
	}
	return s
}

func (m mapper) top(t tree) []*statement {
	nodeType, body := t.unwrap()
	switch nodeType {
	case "TransactionStmt":
		return []*statement{transactionControl(body)}
	case "VariableSetStmt":
		return []*statement{setting(body)}
	case "LockStmt":
		if body.integer("mode") <= shareUpdateExclusive {
			return []*statement{{Command: commandNothing}}
		}
		return []*statement{{Command: commandLock}}
	case "CreateStmt":
		return []*statement{m.createTable(body)}
	case "IndexStmt":
		return []*statement{m.createIndex(body)}
	case "AlterTableStmt":
		return m.alterTable(body)
	case "DropStmt":
		return m.drop(body)
	case "TruncateStmt":
		var statements []*statement
		for _, relation := range body.list("relations") {
			statements = append(statements, &statement{Command: commandTruncate, Table: m.tableName(relation.get("RangeVar"))})
		}
		return statements
	case "CreateExtensionStmt", "CreateSchemaStmt", "CreateEnumStmt", "CommentStmt", "GrantStmt", "VacuumStmt":
		return []*statement{{Command: commandNothing}}
	}
	return []*statement{m.statement(t)}
}

// shareUpdateExclusive is the strongest lock mode that lets others write.
const shareUpdateExclusive = 4

func serializable(t tree) bool {
	return t.some(func(key string, member tree) bool { return key == "sval" && member.text() == "serializable" })
}

func transactionControl(t tree) *statement {
	switch kind := strings.TrimPrefix(t.text("kind"), "TRANS_STMT_"); kind {
	case "BEGIN", "START":
		return &statement{Command: commandBegin, Locks: serializable(t)}
	case "COMMIT":
		return &statement{Command: commandCommit}
	default:
		panic(unsupported("%s", kind))
	}
}

func setting(t tree) *statement {
	switch name := t.text("name"); name {
	case "TRANSACTION":
		if serializable(t) {
			return &statement{Command: commandLock}
		}
	case "statement_timeout", "lock_timeout", "application_name", "client_encoding", "work_mem":
	default:
		panic(unsupported("SET %s", name))
	}
	return &statement{Command: commandNothing}
}

func (m mapper) statement(t tree) *statement {
	nodeType, body := t.unwrap()
	switch nodeType {
	case "SelectStmt":
		return m.query(body)
	case "InsertStmt":
		return m.insert(body)
	case "UpdateStmt":
		return m.modify(commandUpdate, body, "fromClause")
	case "DeleteStmt":
		return m.modify(commandDelete, body, "usingClause")
	}
	panic(unsupported("the statement %s", spaced(strings.TrimSuffix(nodeType, "Stmt"))))
}

// spaced turns the parser's "CreateFunction" into "CREATE FUNCTION".
func spaced(name string) string {
	var words strings.Builder
	for i, letter := range name {
		if i > 0 && letter >= 'A' && letter <= 'Z' {
			words.WriteByte(' ')
		}
		words.WriteRune(letter)
	}
	return strings.ToUpper(words.String())
}

// begin starts a statement with its WITH clause, and returns the mapper for the rest.
func (m mapper) begin(command string, t tree) (*statement, mapper) {
	s := &statement{Command: command}
	m.selecting = nil
	if t.flag("withClause", "recursive") {
		panic(unsupported("WITH RECURSIVE"))
	}
	for _, entry := range t.list("withClause", "ctes") {
		entry = entry.get("CommonTableExpr")
		name := entry.text("ctename")
		s.With = append(s.With, commonTable{name, entry.names("aliascolnames"), m.statement(entry.get("ctequery"))})
		m.common = append(slices.Clip(m.common), name)
	}
	return s, m
}

func (m mapper) query(t tree) *statement {
	s, m := m.begin(commandSelect, t)
	if t.has("intoClause") {
		panic(unsupported("SELECT INTO"))
	}
	if operation := t.text("op"); operation != "SETOP_NONE" {
		s.Combine, s.Distinct = strings.ToLower(strings.TrimPrefix(operation, "SETOP_")), !t.flag("all")
		if s.Combine != "union" && !s.Distinct {
			panic(unsupported("%s ALL", strings.ToUpper(s.Combine)))
		}
		s.Left, s.Right = m.query(t.get("larg")), m.query(t.get("rarg"))
	}
	for _, row := range t.list("valuesLists") {
		s.Values = append(s.Values, m.expressions(row.list("List", "items")))
	}
	for _, from := range t.list("fromClause") {
		s.From = append(s.From, m.sources(from)...)
	}
	if distinct := t.list("distinctClause"); len(distinct) > 0 {
		if nodeType, _ := distinct[0].unwrap(); nodeType == "" {
			s.Distinct = true
		} else {
			s.DistinctOn = m.expressions(distinct)
		}
	}
	if t.text("limitOption") == "LIMIT_OPTION_WITH_TIES" {
		panic(unsupported("WITH TIES"))
	}
	s.Where, s.Having = m.optional(t.get("whereClause")), m.optional(t.get("havingClause"))
	s.Limit, s.Offset = m.optional(t.get("limitCount")), m.optional(t.get("limitOffset"))
	s.GroupBy, s.OrderBy = m.expressions(t.list("groupClause")), m.orderings(t.list("sortClause"))
	for _, clause := range t.list("lockingClause") {
		s.Locks = s.Locks || strings.HasSuffix(clause.text("LockingClause", "strength"), "UPDATE")
	}
	m.selecting = s
	s.Columns = m.outputs(t.list("targetList"))
	s.Grouped = len(s.GroupBy) > 0 || s.Having != nil || slices.ContainsFunc(s.expressions(), func(e *expression) bool {
		return e.contains(func(part *expression) bool { return part.Form == formFold })
	})
	if s.Grouped && slices.ContainsFunc(s.From, func(from source) bool { return from.Alias == expandedAlias }) {
		panic(unsupported("a set-returning function beside an aggregate"))
	}
	return s
}

func (m mapper) orderings(list []tree) []ordering {
	var orderings []ordering
	for _, entry := range list {
		entry = entry.get("SortBy")
		order := ordering{By: m.expression(entry.get("node")), Descending: entry.text("sortby_dir") == "SORTBY_DESC"}
		switch entry.text("sortby_nulls") {
		case "SORTBY_NULLS_FIRST":
			order.NullsFirst = true
		case "SORTBY_NULLS_DEFAULT":
			order.NullsFirst = m.dialect.nullsFirst(order.Descending)
		}
		orderings = append(orderings, order)
	}
	return orderings
}

func (m mapper) outputs(list []tree) []namedExpression {
	var outputs []namedExpression
	for _, target := range list {
		target = target.get("ResTarget")
		outputs = append(outputs, namedExpression{outputName(target), m.expression(target.get("val"))})
	}
	return outputs
}

// outputName names a column of the select list as PostgreSQL does. A star has no name.
func outputName(target tree) string {
	if target.has("val", "ColumnRef") {
		return cmp.Or(target.text("name"), impliedName(target.get("val")))
	}
	return cmp.Or(target.text("name"), impliedName(target.get("val")), "?column?")
}

func impliedName(t tree) string {
	switch nodeType, body := t.unwrap(); nodeType {
	case "ColumnRef":
		return body.lastName("fields")
	case "FuncCall":
		return body.lastName("funcname")
	case "TypeCast":
		return cmp.Or(impliedName(body.get("arg")), body.lastName("typeName", "names"))
	case "A_Indirection":
		return impliedName(body.get("arg"))
	case "CaseExpr":
		return cmp.Or(impliedName(body.get("defresult")), "case")
	case "CoalesceExpr":
		return "coalesce"
	case "A_ArrayExpr":
		return "array"
	case "MinMaxExpr":
		return strings.ToLower(strings.TrimPrefix(body.text("op"), "IS_"))
	case "SQLValueFunction":
		return clockName(body)
	case "A_Expr":
		if body.text("kind") == "AEXPR_NULLIF" {
			return "nullif"
		}
	case "SubLink":
		switch targets := body.list("subselect", "SelectStmt", "targetList"); body.text("subLinkType") {
		case "EXISTS_SUBLINK":
			return "exists"
		case "ARRAY_SUBLINK":
			return "array"
		case "EXPR_SUBLINK":
			if len(targets) > 0 {
				return outputName(targets[0].get("ResTarget"))
			}
		}
	}
	return ""
}

func (m mapper) tableName(relation tree) string {
	schema, name := relation.text("schemaname"), relation.text("relname")
	if schema == "information_schema" || schema == "pg_catalog" || schema == "" && strings.HasPrefix(name, "pg_") {
		panic(unsupported("the catalog table %s", name))
	}
	return m.dialect.TableName(schema, name)
}

func aliasOf(relation tree) string {
	return cmp.Or(relation.text("alias", "aliasname"), relation.text("relname"))
}

func (m mapper) sources(t tree) []source {
	nodeType, body := t.unwrap()
	from := source{Alias: aliasOf(body), Columns: body.names("alias", "colnames"), Lateral: body.flag("lateral")}
	switch nodeType {
	case "JoinExpr":
		return m.join(body)
	case "RangeVar":
		if name := body.text("relname"); !body.has("schemaname") && slices.Contains(m.common, name) {
			from.Common = name
		} else if from.Table = m.tableName(body); len(from.Columns) > 0 {
			panic(unsupported("renaming a table's columns in FROM"))
		}
	case "RangeSubselect":
		from.Query = m.statement(body.get("subquery"))
	case "RangeFunction":
		call := body.list("functions")[0].list("List", "items")[0].get("FuncCall")
		name := call.lastName("funcname")
		if !expands(name) || body.flag("ordinality") || body.flag("is_rowsfrom") {
			panic(unsupported("the function %s() in FROM", name))
		}
		from.Function = compound(formCall, name, m.expressions(call.list("args"))...)
		from.Alias, from.Lateral = cmp.Or(from.Alias, name), true
		for _, column := range body.list("coldeflist") {
			from.Columns = append(from.Columns, column.text("ColumnDef", "colname"))
			from.Types = append(from.Types, m.typeName(column.get("ColumnDef", "typeName")))
		}
	default:
		panic(unsupported("%s in FROM", spaced(nodeType)))
	}
	return []source{from}
}

func (m mapper) join(t tree) []source {
	left, right := m.sources(t.get("larg")), m.sources(t.get("rarg"))
	kind := strings.TrimPrefix(t.text("jointype"), "JOIN_")
	switch {
	case kind != "INNER" && kind != "LEFT":
		panic(unsupported("%s JOIN", kind))
	case len(right) > 1 || t.flag("isNatural") || t.has("alias"):
		panic(unsupported("a nested or natural join"))
	}
	joined := right[0]
	joined.Outer, joined.On, joined.Using = kind == "LEFT", m.optional(t.get("quals")), t.names("usingClause")
	if len(joined.Using) > 0 {
		joined.On = compound(formAnd, "")
	}
	for _, name := range joined.Using {
		// Unqualified, the name means the earlier source's column.
		own := &expression{Form: formColumn, Table: joined.Alias, Name: name}
		joined.On.Arguments = append(joined.On.Arguments, compound(formOperator, "=", columnNamed(name), own))
	}
	return append(left, joined)
}

func (m mapper) insert(t tree) *statement {
	s, m := m.begin(commandInsert, t)
	s.Table, s.Alias = m.tableName(t.get("relation")), aliasOf(t.get("relation"))
	for _, column := range t.list("cols") {
		s.Into = append(s.Into, assignedName(column.get("ResTarget")))
	}
	s.Source = &statement{Command: commandSelect, Values: [][]*expression{{}}}
	if t.has("selectStmt") {
		s.Source = m.statement(t.get("selectStmt"))
	}
	if clause := t.get("onConflictClause"); clause.has() {
		s.Conflict = &conflict{
			Key:   uniqueKey{Name: clause.text("infer", "conname"), Parts: m.indexParts(clause.list("infer", "indexElems")), Where: m.optional(clause.get("infer", "whereClause"))},
			Set:   m.assignments(clause.list("targetList")),
			Where: m.optional(clause.get("whereClause")),
		}
		if m.dialect == Postgres && len(s.Conflict.Set) > 0 && !clause.has("infer") {
			panic(refuse(codeSyntax, "ON CONFLICT DO UPDATE needs a conflict target"))
		}
	}
	s.Columns = m.outputs(t.list("returningList"))
	return s
}

func (m mapper) modify(command string, t tree, joinedKey string) *statement {
	s, m := m.begin(command, t)
	s.Table, s.Alias = m.tableName(t.get("relation")), aliasOf(t.get("relation"))
	s.From = []source{{Table: s.Table, Alias: s.Alias}}
	for _, from := range t.list(joinedKey) {
		s.From = append(s.From, m.sources(from)...)
	}
	s.Set, s.Where = m.assignments(t.list("targetList")), m.optional(t.get("whereClause"))
	s.Columns = m.outputs(t.list("returningList"))
	return s
}

func (m mapper) assignments(list []tree) []namedExpression {
	var set []namedExpression
	for _, target := range list {
		target = target.get("ResTarget")
		assigned := target.get("val")
		if several := assigned.get("MultiAssignRef"); several.has() {
			row := several.list("source", "RowExpr", "args")
			if len(row) != several.integer("ncolumns") {
				panic(unsupported("setting several columns from a subquery"))
			}
			assigned = row[several.integer("colno")-1]
		}
		set = append(set, namedExpression{assignedName(target), m.expression(assigned)})
	}
	return set
}

func assignedName(target tree) string {
	if target.has("indirection") {
		panic(unsupported("assigning to a part of the column %s", target.text("name")))
	}
	return target.text("name")
}
