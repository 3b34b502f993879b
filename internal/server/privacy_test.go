package server_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"retryproof/examples"
	"retryproof/internal/server/api"
	"retryproof/internal/server/store/storetest"
	"retryproof/internal/value"
)

// private marks what import must strip. The made-up secret is in parts, so that no scanner reports this file.
const (
	private = "PlantedPrivateText"
	secret  = "sk_" + "live_" + "4fT9qLm2Zx8Rv1Kc7Hb3Nw5Y"
)

// annotated returns the demo with private text in every place that holds some in real exports.
func annotated() string {
	planted := func(text string) value.Value { return value.MustParse(strings.ReplaceAll(text, "@", private)) }
	export := value.MustParse(examples.RefundWorkflow)
	nodes := slices.Clone(export.Get("nodes").Elems())
	for i, node := range nodes {
		if node.Get("name").Str() == "Create refund" {
			nodes[i] = value.Assign(node, planted(`{"notes": "@", "credentials": {"httpHeaderAuth": {"id": "@", "name": "@"}}}`))
		}
	}
	nodes = append(nodes, planted(`{"name": "Note", "type": "n8n-nodes-base.stickyNote", "typeVersion": 1, "position": [0, 0], "parameters": {"content": "@"}}`))
	return value.Assign(export.With("nodes", value.Array(nodes...)), planted(`{"pinData": {"Refund requested": [{"json": {"who": "@"}}]},
		"staticData": {"global": {"who": "@"}}, "tags": [{"name": "@"}], "meta": {"instanceId": "@"}}`)).JSON()
}

func unzipped(t *testing.T, data []byte) string {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var text strings.Builder
	for _, file := range archive.File {
		content, err := file.Open()
		must(t, err)
		_, err = io.Copy(&text, content)
		must(t, err)
	}
	return text.String()
}

func TestPlantedTextAppearsNowhere(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s, responses := start(t, url, nil), &transcript{}
		c := visit(t, s.url)
		c.observe = func(r reply) { fmt.Fprintf(responses, "%v %s", r.header, r.body) }
		ids, capsule := c.journey(annotated())
		has(t, c.get("workflows/"+ids["workflow"]).Value, "credentialReferencesRemoved", "1", "stripped.notes", "2")
		for _, route := range api.Routes() {
			if route.Method == "GET" {
				c.get(strings.NewReplacer("{id}", ids[string(route.Subject)], "{index}", "0").Replace(route.Path[1:])).want(200)
			}
		}

		leaky := chain("leaky", strings.Replace(keyedCall, `"name": "Idempotency-Key", "value": "`, `"name": "Authorization", "value": "Bearer `+secret+`"}, {"name": "a", "value": "`, 1))
		has(t, c.post("workflows", leaky).fails(422, "INLINE_SECRET"), "jsonPath", `"$.nodes[1].parameters.headerParameters.parameters[0].value"`)
		c.post("workflows", leaky[:strings.Index(leaky, secret)+len(secret)]).fails(400, "MALFORMED_JSON")
		p := c.demo()
		p.patch(`{"plan": `+p.Get("plan").With("env", value.Object(value.M("KEY", value.String(secret)))).JSON()+`}`).fails(422, "INVALID_PLAN")
		p.patch(`{"plan": `+p.Get("plan").With(secret, value.Int(1)).JSON()+`}`).fails(422, "INVALID_PLAN")
		p.patch(`{"invariants": [{"id": "`+secret+`", "oracleType": "no_lost_effect", "effectId": "refunds"}]}`).fails(422, "INVALID_PLAN")
		p.execute("seed", `{"seed": "`+secret+`"}`).fails(422, "INLINE_SECRET")
		p.execute("id", `{"scenarioIds": ["`+secret+`"]}`).fails(422, "UNKNOWN_SCENARIO")
		p.execute(secret, `{"comment": "`+secret+`"}`).want(200)
		c.post(p.path+"/repairs", `{"releaseOnAnyError": ["`+secret+`"]}`).fails(422, "UNKNOWN_NODE")
		c.get("jobs/"+secret+"?token="+secret).fails(404, "NOT_FOUND")

		log := s.log.String()
		for place, text := range map[string]string{
			"a response": responses.String(), "the log": log, "a row": fmt.Sprint(storetest.Dump(t, s.DB())),
			"the capsule": unzipped(t, capsule), "the metrics": string(c.get("/metrics").want(200).body),
		} {
			if strings.Contains(text, private) || strings.Contains(text, secret) {
				t.Errorf("%s holds planted text", place)
			}
		}
		for _, content := range []string{"Create refund", "payments.example", "ses_", c.csrf} {
			if strings.Contains(log, content) {
				t.Errorf("the log holds %q", content)
			}
		}
		for _, action := range []string{"session.start", "workflow.import", "plan.edit", "execution.queue", "repair.approve", "artifact.download"} {
			if !strings.Contains(log, `"action":"`+action+`"`) {
				t.Errorf("the audit trail lacks %s", action)
			}
		}
	})
}

func TestAnEndedSessionLeavesNoRow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := start(t, url, variables{"RETRYPROOF_JOB_LEASE": "2s", "RETRYPROOF_WORKERS": "1"})
		for name, end := range map[string]func(client){
			"deleted": func(c client) { c.send("DELETE", "session", "").want(200) },
			"expired": func(c client) {
				_, err := s.DB().Exec(`UPDATE sessions SET expires_at = 1`)
				must(t, err)
				c.get("session").fails(401, "NO_SESSION")
				eventually(t, "the sweep", func() bool { return storetest.Rows(t, s.DB(), `SELECT id FROM sessions`) == nil })
			},
		} {
			c := visit(t, s.url)
			ids, _ := c.journey(examples.RefundWorkflow)
			p := c.long(1_000_000_000)
			p.execute("running", "", "Prefer", "respond-async").want(202)
			p.execute("queued", "", "Prefer", "respond-async").want(202)
			end(c)
			c.get("artifacts/"+ids["artifact"]).fails(401, "NO_SESSION")
			tables := storetest.Dump(t, s.DB())
			left := slices.Sorted(maps.Keys(tables))
			if !slices.Equal(left, []string{"budgets", "goose_db_version", "river_migration", "river_queue", "shared_values"}) || len(tables["budgets"]) != 1 || strings.Contains(fmt.Sprint(tables), "ses_") {
				t.Errorf("a session that %s leaves %q", name, tables)
			}
		}
	})
}
