package logic

import (
	"errors"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { registerWithWorkflow("set", 3.5, buildSet) }

// setNode is Edit Fields from version 3 on.
type setNode struct {
	version float64
	oldFlag continueOnFail
	// json is set in raw mode.
	json *jsonTemplate
	// entries are the fields of manual mode. operands evaluates to the name and value of each in turn.
	entries  []setEntry
	operands *script.Template
}

type setEntry struct {
	fieldType string
	// json is set for an object that versions before 3.3 build as text.
	json *jsonTemplate
}

// continueOnFail is the flag that came before the error modes.
type continueOnFail bool

// skips reports whether the flag makes Set leave out the list of fields in which an expression failed.
func (flag continueOnFail) skips(err error) bool {
	raised, ok := errors.AsType[*script.Error](err)
	return bool(flag) && ok && strings.HasPrefix(raised.Name, "Expression")
}

func buildSet(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	oldFlag := continueOnFail(w.Document.Get("nodes").At(n.DocumentIndex).Get("continueOnFail").Truthy())
	if n.Version < 3 {
		return pure(func(c node.Context) (node.Output, error) { return setTypedValues(c, oldFlag) }), nil
	}
	s := &setNode{version: n.Version, oldFlag: oldFlag}
	switch mode := strings.TrimPrefix(n.Parameters.Get("mode").StrOr("manual"), "="); mode {
	case "manual":
		s.addEntries(n.Parameters)
	case "raw":
		s.json = compileJSON(n.Parameters.Get("jsonOutput").Or(value.String(`{"my_field_1": "value", "my_field_2": 1}`)))
	default:
		// n8n looks the mode up before it guards against failures.
		return pure(func(node.Context) (node.Output, error) { return nil, typeError("Edit Fields has no mode " + mode) }), nil
	}
	return pure(mapItems(func(p *parameters, in item.Item) (item.Item, error) {
		out, err := s.edit(p, in)
		return out, asOperationError(err)
	})), nil
}

func (s *setNode) addEntries(written value.Value) {
	var operands []value.Value
	if s.version >= 3.3 {
		for _, assignment := range written.Get("assignments", "assignments").Elems() {
			s.entries = append(s.entries, setEntry{fieldType: assignment.Get("type").Str()})
			operands = append(operands, assignment.Get("name"), assignment.Get("value"))
		}
	} else {
		defaults := blanks("stringValue", "numberValue", "arrayValue").With("booleanValue", value.True).With("objectValue", value.String("={}"))
		for _, assignment := range written.Get("fields", "values").Elems() {
			key := assignment.Get("type").StrOr("stringValue")
			entry, v := setEntry{fieldType: strings.TrimSuffix(key, "Value")}, assignment.Get(key).Or(defaults.Get(key))
			if key == "objectValue" && node.IsExpression(v) {
				entry.json = compileJSON(v)
			}
			s.entries = append(s.entries, entry)
			operands = append(operands, assignment.Get("name").Or(value.String("")), v)
		}
	}
	s.operands = script.Compile(value.Array(operands...))
}

func (s *setNode) edit(p *parameters, in item.Item) (item.Item, error) {
	var fields, files value.Value
	var err error
	if s.json != nil {
		fields, err = s.json.object(p.context, p.index)
	} else {
		fields, files, err = s.assigned(p, in)
	}
	if err != nil {
		return item.Item{}, err
	}
	include := "none"
	if s.version < 3.3 || p.flag(false, "includeOtherFields") {
		include = p.text("all", "include")
	}
	notation := setNotation(p)
	var out item.Item
	if out.JSON, err = includedFields(p, include, notation, in.JSON); err == nil {
		out.JSON, err = setAll(notation, out.JSON, fields)
	}
	if in.Binary.Defined() && s.keepsFiles(p, include) {
		out.Binary = in.Binary
	}
	if files.Len() > 0 {
		out.Binary = value.Assign(out.Binary, files)
	}
	return out, err
}

func (s *setNode) keepsFiles(p *parameters, include string) bool {
	if s.version < 3.4 {
		return p.flag(false, "options", "includeBinary")
	}
	return include != "none" && !p.flag(false, "options", "stripBinary")
}

// setNotation reads the option dotNotation, which only false turns off.
func setNotation(p *parameters) field.Notation {
	return field.Notation(!cast.Identical(p.get(value.True, "options", "dotNotation"), value.False))
}

// assigned returns the fields and the files of manual mode.
func (s *setNode) assigned(p *parameters, in item.Item) (fields, files value.Value, err error) {
	operands, err := s.operands.Eval(p.context.Scripts(), p.context, p.index)
	if s.version >= 3.3 && s.oldFlag.skips(err) {
		return value.EmptyObject, files, nil
	}
	if err != nil {
		return fields, files, err
	}
	lenient := p.flag(false, "options", "ignoreConversionErrors")
	var b value.Builder
	for i, entry := range s.entries {
		name, v := operands.At(2*i).ToString(), operands.At(2*i+1)
		if entry.json != nil && !v.Nullish() {
			if v, err = entry.json.object(p.context, p.index); err != nil {
				return fields, files, err
			}
		}
		if entry.fieldType == "binary" {
			v, err = fileOf(in, v)
			files = files.With(name, v)
		} else {
			v, err = s.convert(name, entry.fieldType, v, lenient)
			b.Set(name, v)
		}
		if err != nil {
			return fields, files, err
		}
	}
	return b.Value(), files, nil
}

func (s *setNode) convert(name, fieldType string, v value.Value, lenient bool) (value.Value, error) {
	if v.Nullish() {
		switch {
		case s.version >= 3.2 || fieldType != "string":
			return value.Null, nil
		case s.version == 3:
			return value.String(v.ToString()), nil
		case lenient:
			return value.Null, nil
		}
		return v, node.Failf("The field %q needs text, and got %s", name, v.Kind())
	}
	converted, ok := cast.To(strings.ToLower(fieldType), v)
	switch {
	case fieldType == "":
		return v, node.Failf("The field %q has no type", name)
	case ok:
		return converted, nil
	case lenient:
		return v, nil
	}
	return v, node.Failf("The field %q cannot be converted to the type %s", name, fieldType)
}

// includedFields returns what is kept of the input.
func includedFields(p *parameters, include string, notation field.Notation, input value.Value) (value.Value, error) {
	kept := value.EmptyObject
	switch include {
	case "none":
	case "all":
		kept = input
	case "selected":
		for _, name := range field.Names(p.text("", "includeFields")) {
			target := name
			if notation == field.Dotted {
				target = name[strings.LastIndexByte(name, '.')+1:]
			}
			var err error
			if kept, err = notation.Set(kept, target, notation.Get(input, unbracket(notation, input, name))); err != nil {
				return kept, err
			}
		}
	case "except":
		kept = input
		for _, name := range field.Names(p.text("", "excludeFields")) {
			kept = notation.Unset(kept, unbracket(notation, kept, name))
		}
	default:
		return kept, node.Failf("Edit Fields cannot include %q", include)
	}
	return kept, nil
}

// unbracket reads a literal name written as ['a.b'] as a.b, unless the object has it as written.
func unbracket(notation field.Notation, object value.Value, name string) string {
	if notation == field.Literal && len(name) >= 4 && !object.Get(name).Defined() {
		if ends := name[:2] + name[len(name)-2:]; ends == `['']` || ends == `[""]` {
			return name[2 : len(name)-2]
		}
	}
	return name
}

func setAll(notation field.Notation, object, fields value.Value) (value.Value, error) {
	simple := true
	for _, name := range fields.Keys() {
		simple = simple && !strings.ContainsAny(name, ".[") && !field.Reserved(name)
	}
	switch {
	case simple && object.Len() == 0:
		return fields, nil
	case simple:
		return value.Assign(object, fields), nil
	}
	for name, v := range fields.Members() {
		var err error
		if object, err = notation.Set(object, unbracket(notation, object, name), v); err != nil {
			return object, err
		}
	}
	return object, nil
}

// setTypedValues is versions 1 and 2, which set booleans, then numbers, then strings.
func setTypedValues(c node.Context, oldFlag continueOnFail) (node.Output, error) {
	var out []item.Item
	for i, in := range c.Input(0) {
		p := parametersAt(c, i)
		made := item.From(i, value.EmptyObject)
		if !p.flag(false, "keepOnlySet") {
			made.JSON, made.Binary = in.JSON, in.Binary
		}
		notation := setNotation(p)
		for _, blank := range []value.Value{value.False, value.Int(0), value.String("")} {
			entries := p.get(value.EmptyArray, "values", blank.Kind().String()).Elems()
			if oldFlag.skips(p.err) {
				// n8n goes on with one entry that has no name and no value, which shows only as a boolean.
				if entries, p.err = nil, nil; blank.IsBool() {
					made.JSON = made.JSON.With("undefined", value.False)
				}
			}
			for _, entry := range entries {
				name := entry.Get("name").Or(value.String("propertyName")).ToString()
				var err error
				if made.JSON, err = notation.Set(made.JSON, name, typedValue(entry, blank, c.Node().Version)); err != nil {
					return nil, err
				}
			}
		}
		if p.err != nil {
			return nil, p.err
		}
		out = append(out, made)
	}
	return node.Output{out}, nil
}

func typedValue(entry, blank value.Value, version float64) value.Value {
	v := entry.Get("value")
	switch {
	case !entry.Has("value"):
		return blank
	case blank.IsBool():
		return value.Bool(v.Truthy())
	case blank.IsNumber() && version >= 2 && v.IsString():
		if number, ok := cast.To("number", v); ok {
			return number
		}
	}
	return v
}
