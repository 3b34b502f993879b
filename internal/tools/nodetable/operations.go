package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"retryproof/internal/value"
)

// identifierName matches the parameters that say which thing an operation is about.
var identifierName = regexp.MustCompile(`(^id|Id|ID|_id|Ids|[uU]id|^key|Key|[eE]mail|[pP]ath|Number|[bB]ucketName|[fF]ileName|^table|^collection|^channel|^index|^timestamp|^ts)$`)

// description is one node type at one version.
type description struct {
	properties []value.Value
	version    float64
}

// choice holds the parameters that are set; the others have their defaults.
type choice map[string]value.Value

func (c choice) with(name string, v value.Value) choice {
	next := choice{}
	maps.Copy(next, c)
	next[name] = v
	return next
}

// operationRows lists the operations of every node that takes part in the main
// flow. A version has rows only where it differs from the version before.
func operationRows(descriptions value.Value, prefix string) []string {
	byType := map[string][]description{}
	for _, d := range descriptions.Elems() {
		name := d.Get("name").Str()
		if strings.HasSuffix(name, "Trigger") || !strings.Contains(d.Get("outputs").JSON(), "main") {
			continue
		}
		versions := []value.Value{d.Get("version")}
		if versions[0].IsArray() {
			versions = versions[0].Elems()
		}
		for _, version := range versions {
			byType[name] = append(byType[name], description{d.Get("properties").Elems(), version.Num()})
		}
	}
	var rows []string
	for name, versions := range byType {
		slices.SortFunc(versions, func(a, b description) int { return int(1000*a.version) - int(1000*b.version) })
		var previous []string
		for _, d := range versions {
			current := d.rows()
			if slices.Equal(current, previous) {
				continue
			}
			previous = current
			for _, row := range current {
				rows = append(rows, prefix+name+"\t"+value.Number(d.version).ToString()+"\t"+row)
			}
		}
	}
	return rows
}

// rows lists the operations under the default settings, and again under each
// setting that changes them, such as Discord's kind of authentication.
func (d description) rows() []string {
	var rows []string
	plain := d.resources(choice{})
	for _, row := range plain {
		rows = append(rows, "\t"+row)
	}
	for _, gate := range d.gates() {
		for _, option := range options(d.property(gate, choice{})) {
			if gated := d.resources(choice{gate: value.String(option)}); !slices.Equal(gated, plain) {
				for _, row := range gated {
					rows = append(rows, gate+"="+option+"\t"+row)
				}
			}
		}
	}
	return rows
}

// gates names the parameters on which the resources and operations depend.
func (d description) gates() []string {
	var gates []string
	for _, property := range d.properties {
		if name := property.Get("name").Str(); name != "resource" && name != "operation" {
			continue
		}
		for _, conditions := range property.Get("displayOptions").Members() {
			for _, key := range conditions.Keys() {
				if key = strings.TrimPrefix(key, "/"); key != "resource" && key != "@version" && !slices.Contains(gates, key) {
					gates = append(gates, key)
				}
			}
		}
	}
	return gates
}

func (d description) resources(chosen choice) []string {
	var rows []string
	resources := d.property("resource", chosen)
	for _, resource := range options(resources) {
		chosen := chosen.with("resource", value.String(resource))
		operations := d.property("operation", chosen)
		for _, operation := range options(operations) {
			chosen := chosen.with("operation", value.String(operation))
			marks := mark("r", resource == resources.Get("default").Str()) +
				mark("o", operation == operations.Get("default").Str()) +
				mark("l", d.property("returnAll", chosen).Defined())
			rows = append(rows, strings.Join([]string{resource, operation, marks, d.identifiers(chosen)}, "\t"))
		}
	}
	return rows
}

func mark(letter string, set bool) string {
	if set {
		return letter
	}
	return "-"
}

// options returns what a property can be set to: its default if it has no list.
func options(property value.Value) []string {
	var found []string
	for _, option := range property.Get("options").Elems() {
		found = append(found, option.Get("value").ToString())
	}
	if len(found) == 0 {
		return []string{property.Get("default").Str()}
	}
	return found
}

func (d description) identifiers(chosen choice) string {
	var names []string
	for _, property := range d.properties {
		name, kind := property.Get("name").Str(), property.Get("type").Str()
		identifies := kind == "resourceLocator" || kind != "boolean" && identifierName.MatchString(name)
		if identifies && !slices.Contains(names, name) && d.visible(property, chosen, true) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "-"
	}
	return strings.Join(names, ",")
}

// property returns the first visible property of that name.
func (d description) property(name string, chosen choice) value.Value {
	for _, property := range d.properties {
		if property.Get("name").Str() == name && d.visible(property, chosen, false) {
			return property
		}
	}
	return value.Undefined
}

// visible applies a property's display options. A parameter that is not chosen
// has its default, or with anySetting whatever value shows the property.
func (d description) visible(property value.Value, chosen choice, anySetting bool) bool {
	for rule, conditions := range property.Get("displayOptions").Members() {
		for key, accepted := range conditions.Members() {
			key = strings.TrimPrefix(key, "/")
			actual, set := chosen[key]
			switch {
			case key == "@version":
				actual = value.Number(d.version)
			case !set && anySetting:
				continue
			case !set:
				actual = d.defaultOf(key)
			}
			matched := slices.ContainsFunc(accepted.Elems(), func(want value.Value) bool { return matches(want, actual) })
			if rule == "show" && !matched || rule == "hide" && matched {
				return false
			}
		}
	}
	return true
}

func (d description) defaultOf(name string) value.Value {
	for _, property := range d.properties {
		if property.Get("name").Str() == name {
			return property.Get("default")
		}
	}
	return value.Undefined
}

func matches(want, actual value.Value) bool {
	for operator, operand := range want.Get("_cnd").Members() {
		switch operator {
		case "gte":
			return actual.Num() >= operand.Num()
		case "gt":
			return actual.Num() > operand.Num()
		case "lte":
			return actual.Num() <= operand.Num()
		case "lt":
			return actual.Num() < operand.Num()
		case "between":
			return actual.Num() >= operand.Get("from").Num() && actual.Num() <= operand.Get("to").Num()
		case "eq":
			return value.Equal(actual, operand)
		case "not":
			return !value.Equal(actual, operand)
		}
	}
	return value.Equal(want, actual)
}
