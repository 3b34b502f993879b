package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"retryproof/internal/node"
	"retryproof/internal/propose"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

//go:embed cases.yaml
var casesFile []byte

type object = map[string]any

// labelled is one workflow in short, with what is true of it.
type labelled struct {
	Name    string
	Nodes   [][]any
	Event   object
	Effects []string
	Key     []string
}

func readCases() (cases []labelled, err error) { return cases, yaml.Unmarshal(casesFile, &cases) }

// build returns the case's workflow, and what its user supplies.
func (c labelled) build() (*workflow.Workflow, propose.Options, error) {
	var nodes []object
	outputs, previous := map[string][][]object{}, ""
	for i, short := range c.Nodes {
		// The defaults for a node that gives no parameters, or no source.
		short = append(short, []any{object{}, previous}[len(short)-2:]...)
		name := short[0].(string)
		n := expand(short[1].(string), maps.Clone(short[2].(object)))
		n["name"], n["position"] = name, []int{200 * i, 0}
		if from, number, _ := strings.Cut(short[3].(string), "#"); from != "" {
			output, _ := strconv.Atoi(number)
			for len(outputs[from]) <= output {
				outputs[from] = append(outputs[from], []object{})
			}
			outputs[from][output] = append(outputs[from][output], object{"node": name, "type": workflow.Main, "index": 0})
		}
		nodes, previous = append(nodes, n), name
	}
	connections := object{}
	for from, lists := range outputs {
		connections[from] = object{workflow.Main: lists}
	}
	data, err := json.Marshal(object{"workflow": object{"name": c.Name, "nodes": nodes, "connections": connections, "settings": object{"executionOrder": "v1"}}, "event": c.Event})
	if err != nil {
		return nil, propose.Options{}, err
	}
	parts := value.MustParse(string(data))
	var supplied propose.Options
	if c.Event != nil {
		supplied.Events = []value.Value{parts.Get("event")}
	}
	w, err := workflow.FromDocument(parts.Get("workflow"), workflow.Options{})
	return w, supplied, err
}

var versions = map[string]float64{
	"webhook": 2.1, "httpRequest": 4.2, "set": 3.4, "if": 2.2, "code": 2, "postgres": 2.6, "googleSheets": 4.5, "removeDuplicates": 2,
	"slack": 2.3, "gmail": 2.1, "emailSend": 2.1, "telegram": 1.2, "telegramTrigger": 1.2, "scheduleTrigger": 1.2, "googleCalendar": 1.3,
}

// expand returns a node of a type, or of a shorthand: "METHOD URL" with its body's
// fields, set with its fields, if with one test, sql with its values, and sheet.
func expand(kind string, p object) object {
	kind, disabled := strings.CutPrefix(kind, "disabled ")
	method, url, isRequest := strings.Cut(kind, " ")
	switch {
	case isRequest:
		kind, p = "httpRequest", object{"method": method, "url": url, "sendBody": len(p) > 0, "bodyParameters": object{"parameters": fields(p)}}
	case kind == "webhook":
		p = withDefaults(p, object{"httpMethod": "POST", "path": "events", "responseMode": "lastNode"})
	case kind == "set":
		p = object{"assignments": object{"assignments": fields(p)}}
	case kind == "if":
		p = object{"conditions": object{"combinator": "and", "options": object{"typeValidation": "loose", "version": 2}, "conditions": []object{test(p)}}}
	case kind == "sql":
		options := object{}
		if values, ok := p["values"]; ok {
			options["queryReplacement"] = fmt.Sprintf("={{ [%s] }}", values)
		}
		kind, p = "postgres", object{"operation": "executeQuery", "query": p["query"], "options": options}
	case kind == "sheet":
		locator := func(id string) object { return object{"__rl": true, "mode": "id", "value": id} }
		kind, p = "googleSheets", withDefaults(p, object{"documentId": locator("book"), "sheetName": locator(fmt.Sprint(len(p)))})
	}
	n := object{"type": kind, "typeVersion": max(1, versions[kind]), "parameters": p, "disabled": disabled}
	if !strings.Contains(kind, ".") {
		n["type"] = node.Base + kind
	}
	return n
}

func withDefaults(p, defaults object) object {
	maps.Copy(defaults, p)
	return defaults
}

func fields(p object) []object {
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		list = append(list, object{"name": name, "value": p[name], "type": "string"})
	}
	return list
}

func test(p object) object {
	operands, compares := p["equals"].([]any)
	if !compares {
		return object{"leftValue": p["exists"], "operator": object{"type": "string", "operation": "exists", "singleValue": true}}
	}
	kind := "number"
	if _, isText := operands[1].(string); isText {
		kind = "string"
	}
	return object{"leftValue": operands[0], "rightValue": operands[1], "operator": object{"type": kind, "operation": "equals"}}
}
