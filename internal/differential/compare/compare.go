// Package compare tells whether the simulator's trace of a scenario is the same
// as a recording of real n8n, leaving out what varies between runs of n8n itself.
package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"retryproof/internal/value"
)

// Difference is one part in which two traces disagree.
type Difference struct {
	// Part is "statuses", "answers", "effects", "requests", "nodes run" or "output of NODE".
	Part string
	// Real and Simulated show that part of each trace.
	Real, Simulated string
}

func (d Difference) String() string {
	return fmt.Sprintf("%s:\n  n8n:       %s\n  simulated: %s", d.Part, d.Real, d.Simulated)
}

type trace struct {
	Deliveries []struct {
		Status int
		Body   value.Value
	}
	ProviderRequests []struct {
		Path string
		Body value.Value
	}
	Effects    map[string]int
	Executions []execution
}

type execution struct {
	Status string
	Nodes  []struct {
		Node, Status string
		ItemCounts   []int
		Output       value.Value
	}
}

// Traces compares a recording (observed.json) with the simulator's trace of the
// same scenario (case.json). Node outputs are compared only where all else
// agrees and the deliveries were sequential.
func Traces(scenario, recorded, simulated []byte) ([]Difference, error) {
	var played struct{ Mode string }
	var left, right trace
	if err := errors.Join(json.Unmarshal(scenario, &played), json.Unmarshal(recorded, &left), json.Unmarshal(simulated, &right)); err != nil {
		return nil, fmt.Errorf("reading the traces: %w", err)
	}
	concurrent := played.Mode == "concurrent"
	var found []Difference
	for _, part := range []struct {
		name      string
		rows      func(trace) []string
		unordered bool
	}{
		{"statuses", trace.statuses, concurrent},
		{"answers", trace.answers, true},
		{"effects", trace.effects, true},
		{"requests", trace.requests, true},
		{"nodes run", trace.nodesRun, concurrent},
	} {
		a, b := part.rows(left), part.rows(right)
		if part.unordered {
			slices.Sort(a)
			slices.Sort(b)
		}
		if !slices.Equal(a, b) {
			found = append(found, Difference{part.name, strings.Join(a, "; "), strings.Join(b, "; ")})
		}
	}
	if len(found) > 0 || concurrent {
		return found, nil
	}
	return outputDifferences(left, right), nil
}

func (t trace) statuses() (rows []string) {
	for _, delivery := range t.Deliveries {
		rows = append(rows, fmt.Sprint(delivery.Status))
	}
	return rows
}

func (t trace) answers() (rows []string) {
	for _, delivery := range t.Deliveries {
		if delivery.Status/100 == 2 {
			rows = append(rows, body(delivery.Body))
		}
	}
	return rows
}

func (t trace) effects() (rows []string) {
	for _, path := range slices.Sorted(maps.Keys(t.Effects)) {
		if count := t.Effects[path]; count > 0 {
			rows = append(rows, fmt.Sprintf("%s x%d", path, count))
		}
	}
	return rows
}

func (t trace) requests() (rows []string) {
	for _, request := range t.ProviderRequests {
		rows = append(rows, request.Path+" "+body(request.Body))
	}
	return rows
}

func (t trace) nodesRun() (rows []string) {
	for _, e := range t.Executions {
		row := e.Status + ":"
		// The nodes of a crashed execution are n8n's reconstruction, not what ran.
		if e.Status != "crashed" {
			for _, n := range e.Nodes {
				row += fmt.Sprintf(" %q", n.Node)
				if n.Status == "success" && n.ItemCounts != nil {
					row += fmt.Sprint(n.ItemCounts)
				}
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// outputDifferences expects traces in which the same nodes ran.
func outputDifferences(left, right trace) (found []Difference) {
	for i, e := range left.Executions {
		if e.Status == "crashed" {
			continue
		}
		for j, n := range e.Nodes {
			a, b := masked(n.Output), masked(right.Executions[i].Nodes[j].Output)
			if n.Output.Defined() && !value.Equal(a, b) {
				found = append(found, Difference{"output of " + n.Node, a.JSON(), b.JSON()})
			}
		}
	}
	return found
}

func body(v value.Value) string {
	if !filled(v) {
		return "null"
	}
	return string(masked(v).Canonical())
}

// filled reports whether v is anything but null, false, zero or empty.
func filled(v value.Value) bool {
	if v.IsArray() || v.IsObject() {
		return v.Len() > 0
	}
	return v.Truthy()
}

var varies = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`fx_\d+|\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)?`)
})

// Transport lists the fields of a Webhook's item that recordings leave out.
func Transport() []string {
	return []string{"headers", "params", "query", "webhookUrl", "executionMode"}
}

// masked returns item data without transport fields, error prose, generated ids and times.
func masked(v value.Value) value.Value {
	switch v.Kind() {
	case value.KindString:
		return value.String(varies().ReplaceAllString(v.Str(), "*"))
	case value.KindArray:
		elems := make([]value.Value, v.Len())
		for i, elem := range v.Elems() {
			elems[i] = masked(elem)
		}
		return value.Array(elems...)
	case value.KindObject:
		// Recordings name their data tables seen_*, and keep nothing else of them.
		if strings.HasPrefix(v.Get("name").Str(), "seen_") {
			return value.String("a data table")
		}
		var object value.Builder
		for key, member := range v.Without(Transport()...).Members() {
			if key == "error" || key == "details" {
				object.Set(key, value.Bool(filled(member)))
			} else {
				object.Set(key, masked(member))
			}
		}
		return object.Value()
	}
	return v
}
