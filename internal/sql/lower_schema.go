package sql

import "strings"

func (m mapper) createTable(t tree) *statement {
	relation := t.get("relation")
	if t.has("inhRelations") || t.has("ofTypename") || relation.text("relpersistence") == "t" {
		panic(unsupported("a temporary, typed or inheriting table"))
	}
	d := &definition{}
	for _, element := range t.list("tableElts") {
		m.tableElement(d, relation.text("relname"), element)
	}
	return &statement{Command: commandCreate, Table: m.tableName(relation), Definition: d, Optional: t.flag("if_not_exists")}
}

func (m mapper) tableElement(d *definition, tableName string, t tree) {
	switch nodeType, body := t.unwrap(); nodeType {
	case "ColumnDef":
		c := newColumn(body.text("colname"), m.typeName(body.get("typeName")))
		for _, constraint := range body.list("constraints") {
			m.constraint(d, tableName, &c, constraint.get("Constraint"))
		}
		d.Columns = append(d.Columns, c)
	case "Constraint":
		m.constraint(d, tableName, &column{}, body)
	default:
		panic(unsupported("%s in a table's definition", spaced(nodeType)))
	}
}

// constraint adds a constraint of the column c, or of the table if c has no name.
func (m mapper) constraint(d *definition, tableName string, c *column, t tree) {
	switch kind := strings.TrimPrefix(t.text("contype"), "CONSTR_"); kind {
	case "NULL":
	case "NOTNULL":
		c.NotNull = true
	case "DEFAULT":
		c.Default = m.expression(t.get("raw_expr"))
	case "IDENTITY":
		c.Serial, c.NotNull = true, true
	case "CHECK":
		d.Checks = append(d.Checks, m.expression(t.get("raw_expr")))
	case "FOREIGN":
		d.References = true
	case "PRIMARY", "UNIQUE":
		if t.flag("nulls_not_distinct") || t.flag("deferrable") || t.has("indexname") {
			panic(unsupported("a deferred or NULLS NOT DISTINCT key"))
		}
		names := t.names("keys")
		if c.Name != "" {
			names = []string{c.Name}
		}
		key := keyOn(names...)
		key.Name, key.Primary = t.text("conname"), kind == "PRIMARY"
		switch {
		case key.Name != "":
		case key.Primary:
			key.Name = tableName + "_pkey"
		default:
			key.Name = tableName + "_" + strings.Join(names, "_") + "_key"
		}
		d.Unique = append(d.Unique, key)
	default:
		panic(unsupported("the constraint %s", kind))
	}
}

func (m mapper) indexParts(list []tree) []*expression {
	var parts []*expression
	for _, element := range list {
		if element = element.get("IndexElem"); element.has("name") {
			parts = append(parts, columnNamed(element.text("name")))
		} else {
			parts = append(parts, m.expression(element.get("expr")))
		}
	}
	return parts
}

func (m mapper) createIndex(t tree) *statement {
	if !t.flag("unique") {
		return &statement{Command: commandNothing}
	}
	if t.flag("nulls_not_distinct") {
		panic(unsupported("NULLS NOT DISTINCT"))
	}
	key := uniqueKey{Name: t.text("idxname"), Parts: m.indexParts(t.list("indexParams")), Where: m.optional(t.get("whereClause"))}
	return &statement{
		Command: commandAlter, Table: m.tableName(t.get("relation")),
		Definition: &definition{Unique: []uniqueKey{key}}, Optional: t.flag("if_not_exists"),
	}
}

func (m mapper) alterTable(t tree) []*statement {
	var statements []*statement
	for _, change := range t.list("cmds") {
		change = change.get("AlterTableCmd")
		s := &statement{Command: commandAlter, Table: m.tableName(t.get("relation")), Definition: &definition{}, Optional: change.flag("missing_ok")}
		switch kind := strings.TrimPrefix(change.text("subtype"), "AT_"); kind {
		case "AddColumn", "AddConstraint":
			m.tableElement(s.Definition, t.text("relation", "relname"), change.get("def"))
		case "EnableRowSecurity", "ChangeOwner":
			s = &statement{Command: commandNothing}
		default:
			panic(unsupported("ALTER TABLE with %s", spaced(kind)))
		}
		statements = append(statements, s)
	}
	return statements
}

func (m mapper) drop(t tree) []*statement {
	if kind := strings.TrimPrefix(t.text("removeType"), "OBJECT_"); kind != "TABLE" {
		panic(unsupported("DROP %s", kind))
	}
	var statements []*statement
	for _, object := range t.list("objects") {
		names := append([]string{""}, object.names("List", "items")...)
		statements = append(statements, &statement{Command: commandDrop, Table: m.dialect.TableName(names[len(names)-2], names[len(names)-1])})
	}
	return statements
}
