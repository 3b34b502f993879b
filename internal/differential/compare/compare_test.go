package compare

import (
	"slices"
	"strings"
	"testing"
)

const recording = `{
 "deliveries": [{"status": 200, "body": {"id": "fx_1"}}, {"status": 500, "body": {"message": "prose"}}, {"status": 204, "body": ""}],
 "providerRequests": [{"path": "/refunds", "body": {"amount": 5, "at": "2026-01-02T03:04:05.678Z"}}],
 "effects": {"/refunds": 1, "/send": 0},
 "executions": [
  {"status": "success", "nodes": [{"node": "A", "status": "success", "itemCounts": [1], "output": [[{"n": 1, "error": {"message": "<text>"}}]]}]},
  {"status": "crashed", "nodes": [{"node": "Rebuilt"}]}]}`

func TestTraces(t *testing.T) {
	for _, test := range []struct {
		name, mode string
		edits      []string
		want       []string
	}{
		{"what varies", "sequential", []string{"fx_1", "fx_72", "05.678Z", "09+01:00", "prose", "other", "Rebuilt", "B", `, "/send": 0`, "",
			`{"message": "<text>"}`, `"boom", "headers": {}`, `"body": ""`, `"body": null`}, nil},
		{"status", "sequential", []string{"500", "null"}, []string{"statuses"}},
		{"answer", "sequential", []string{`"fx_1"`, `"other"`}, []string{"answers"}},
		{"effect", "sequential", []string{`"/send": 0`, `"/send": 1`}, []string{"effects"}},
		{"request", "sequential", []string{`"amount": 5`, `"amount": "5"`}, []string{"requests"}},
		{"counts", "sequential", []string{"[1]", "[1,0]"}, []string{"nodes run"}},
		{"output", "sequential", []string{`"n": 1`, `"n": 2`}, []string{"output of A"}},
		{"order", "sequential", []string{"200", "204", "204", "200"}, []string{"statuses"}},
		{"a race", "concurrent", []string{"200", "204", "204", "200", `"n": 1`, `"n": 2`}, nil},
	} {
		simulated := strings.NewReplacer(test.edits...).Replace(recording)
		found, err := Traces([]byte(`{"mode":"`+test.mode+`"}`), []byte(recording), []byte(simulated))
		var parts []string
		for _, difference := range found {
			parts = append(parts, difference.Part)
		}
		if err != nil || !slices.Equal(parts, test.want) {
			t.Errorf("%s: got %v, %v; want %v", test.name, found, err, test.want)
		}
	}
}

func TestTracesRefusesWhatIsNoTrace(t *testing.T) {
	if _, err := Traces([]byte(`{}`), []byte(recording), []byte("panic")); err == nil {
		t.Error("text was taken for a trace")
	}
}
