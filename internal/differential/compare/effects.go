package compare

import (
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/value"
)

// Effects compares what two traces did: how often each node's requests were
// carried out, how many rows and keys the stores hold, and how the executions
// ended. Unlike Traces, it does not depend on times or random ids in the data.
func Effects(recorded, simulated value.Value) (Difference, bool) {
	d := Difference{"effects", deeds(recorded), deeds(simulated)}
	return d, d.Real != d.Simulated
}

func deeds(t value.Value) string {
	counts := map[string]int{"Redis keys": t.Get("finalState", "redis").Len()}
	for _, request := range t.Get("providerRequests").Elems() {
		if request.Get("effect").Truthy() {
			counts[fmt.Sprintf("%q %s", request.Get("node").Str(), request.Get("method").Str())]++
		}
	}
	for name, rows := range t.Get("finalState", "postgres").Members() {
		counts["rows of "+name] = rows.Len()
	}
	for _, e := range t.Get("executions").Elems() {
		counts["ended as "+e.Get("status").Str()]++
	}
	var rows []string
	for what, count := range counts {
		if count > 0 {
			rows = append(rows, fmt.Sprintf("%s x%d", what, count))
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, "; ")
}
