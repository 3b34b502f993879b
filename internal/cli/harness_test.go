package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"retryproof/internal/report"
)

// shell runs commands in a folder of its own, and keeps a transcript.
type shell struct {
	*testing.T
	testdata, stdin string
	transcript      strings.Builder
}

type outcome struct {
	status         int
	stdout, stderr string
}

func newShell(t *testing.T, files map[string]string) *shell {
	testdata, _ := filepath.Abs("testdata")
	t.Chdir(t.TempDir())
	sh := &shell{T: t, testdata: testdata}
	for name, text := range files {
		sh.write(name, text)
	}
	return sh
}

func (sh *shell) write(name, text string) {
	sh.Helper()
	if err := replaceFile(name, []byte(text)); err != nil {
		sh.Fatal(err)
	}
}

func (sh *shell) read(name string) string {
	sh.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		sh.Fatal(err)
	}
	return string(data)
}

// edit replaces the first match in a file.
func (sh *shell) edit(name, old, replacement string) {
	sh.Helper()
	if !strings.Contains(sh.read(name), old) {
		sh.Fatalf("%s lacks %q", name, old)
	}
	sh.write(name, strings.Replace(sh.read(name), old, replacement, 1))
}

// varying matches what changes with the clock, or whenever the search or the draft is tuned.
var varying = regexp.MustCompile(`\d+ schedules|plan [0-9a-f]{12}|id-\d+|"elapsedMs": [\d.]+`)

// run runs a command whose words hold no spaces, and checks its status and that its output holds each want.
func (sh *shell) run(line string, status int, wants ...string) outcome {
	sh.Helper()
	var stdout, stderr bytes.Buffer
	a := &app{stdin: strings.NewReader(sh.stdin), stdout: &stdout, stderr: &stderr, now: func() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }}
	got := outcome{a.execute(sh.Context(), strings.Fields(line)), stdout.String(), stderr.String()}
	text := got.stdout + got.stderr
	fmt.Fprintf(&sh.transcript, "$ retryproof %s\n%s[%d]\n\n", line, varying.ReplaceAllString(text, "…"), got.status)
	if sh.stdin = ""; got.status != status {
		sh.Fatalf("%s: status %d, want %d\n%s", line, got.status, status, text)
	}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			sh.Fatalf("%s: the output lacks %q\n%s", line, want, text)
		}
	}
	return got
}

func (sh *shell) results(line string, status int) report.Report {
	sh.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(sh.run(line+" --format json", status).stdout), &r); err != nil {
		sh.Fatal(err)
	}
	return r
}

// replayAll runs every replay command that a command prints, and checks that it plays that finding.
func (sh *shell) replayAll(line string) {
	sh.Helper()
	found := regexp.MustCompile(`(?ms)^\d+\) (.*?)$.*?Replay: retryproof (.*?)$`).FindAllStringSubmatch(sh.run(line, 1, "Replay:").stdout, -1)
	for _, match := range found {
		sh.run(match[2], 1, match[1]+"\n")
	}
}

// export returns a workflow whose nodes form a chain. Each is its name, type and the rest of its JSON.
func export(id string, nodes ...[3]string) string {
	var objects, links []string
	for i, n := range nodes {
		objects = append(objects, fmt.Sprintf(`{"name": %q, "type": "n8n-nodes-base.%s", "position": [%d, 0], %s}`, n[0], n[1], 200*i, n[2]))
		if i > 0 {
			links = append(links, fmt.Sprintf(`%q: {"main": [[{"node": %q, "type": "main", "index": 0}]]}`, nodes[i-1][0], n[0]))
		}
	}
	return fmt.Sprintf("{\"id\": %q, \"name\": %[1]q, \"nodes\": [\n%s\n], \"connections\": {%s}, \"settings\": {\"executionOrder\": \"v1\"}}",
		id, strings.Join(objects, ",\n"), strings.Join(links, ", "))
}

var webhookNode = [3]string{"Webhook", "webhook", `"typeVersion": 2, "parameters": {"httpMethod": "POST", "path": "in", "responseMode": "lastNode"}`}

func refundNode(header, content string) [3]string {
	return [3]string{"Create refund", "httpRequest", fmt.Sprintf(`"typeVersion": 4.2, "parameters": {"method": "POST", "url": "https://api.stripe.com/v1/refunds",
  "sendHeaders": true, "headerParameters": {"parameters": [{"name": %q, "value": %q}]}}`, header, content)}
}

func unguardedExport(id string) string {
	return export(id, webhookNode, refundNode("X-Event", "={{ $json.body.id }}"))
}

func guardedExport(id string) string {
	return export(id, webhookNode, refundNode("Idempotency-Key", "={{ $json.body.id }}"))
}
