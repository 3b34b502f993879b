package server_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"retryproof/examples"
	"retryproof/internal/lab"
	"retryproof/internal/server/store/storetest"
	"retryproof/internal/value"
)

func TestJourneyFromRedToAVerifiedCapsule(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		c := visit(t, start(t, url, nil).url)
		c.get("ready").want(200)
		has(t, c.get(c.upload(examples.RefundWorkflow)).Value, "coverage", `{"supported": 6, "total": 6, "ratio": 1}`, "unsupported", "[]", "inlineSecrets", "[]")

		p := c.analyse(examples.RefundWorkflow)
		has(t, p.Value, "approved", "false", "source.mode", `"rules"`, "plan.effects.0.id", `"refunds"`)
		p.execute("early", namedScenarios).fails(422, "PLAN_NOT_APPROVED")
		c.post(p.path+"/scenarios", "").fails(422, "PLAN_NOT_APPROVED")
		c.post(p.path+"/repairs", "").fails(422, "PLAN_NOT_APPROVED")
		p = p.edit(approval)
		has(t, p.Value, "approved", "true", "plan.invariants.0.maximum", "1", "plan.invariants.1.oracleType", `"no_lost_effect"`)

		has(t, p.execute("search", "").want(200).Value, "verdict", `"fail"`, "scenarios", "[]")
		c.post(p.path+"/scenarios", `{"scenarioIds": ["rate_limit_before_refund"]}`).want(200)
		has(t, p.execute("saved", `{"saved": true}`).want(200).Value, "verdict", `"inconclusive"`, "scenarios.0.status", `"held"`)
		red := p.execute("early", namedScenarios).want(200)
		has(t, red.Value, "verdict", `"fail"`, "planHash", p.Get("planHash").JSON(), "scenarios.0.status", `"broken"`, "scenarios.1.ledger.1.count", "2")
		has(t, c.get("executions/"+red.Get("id").Str()+"/findings/1/trace").want(200).Value, "ledger", red.Get("scenarios").At(1).Get("ledger").JSON())

		repair := c.result(c.post(p.path+"/repairs", ""))
		path, artifact := "repairs/"+repair.Get("id").Str(), "artifacts/"+repair.Get("artifactId").Str()
		has(t, repair, "approved", "false", "source.mode", `"rules"`, "suite", namedScenarios)
		c.get(path + "/replay").want(200)
		for _, field := range []string{"analysisId", "sourceHash", "planHash", "repairHash", "repairedWorkflowHash", "receiptHash"} {
			c.post(path+"/approve", `{"`+field+`": "other"}`).fails(409, "BINDING_MISMATCH")
		}
		green := c.post(path+"/recheck", `{"receiptHash": `+repair.Get("receiptHash").JSON()+`}`).want(200)
		has(t, green.Value, "verdict", `"pass"`, "approved", "false", "before.scenarios", red.Get("scenarios").JSON(), "after.seed", `"demo-v1"`,
			"after.scenarios.0.status", `"held"`, "after.scenarios.1.status", `"held"`, "receiptHash", `"`+green.Get("receipt").Digest()+`"`)
		c.get(artifact+"/download").fails(422, "REPAIR_NOT_APPROVED")

		c.post(path+"/approve", "").want(200)
		capsule := c.get(artifact + "/download").want(200).body
		has(t, c.get(artifact).Value, "available", "true", "sha256", fmt.Sprintf(`"%x"`, sha256.Sum256(capsule)))
		verification, err := lab.Lab{}.Verify(t.Context(), capsule, 0)
		if err != nil || !verification.Verified || verification.ReceiptHash != repair.Get("receiptHash").Str() {
			t.Errorf("verify gives %+v, %v", verification, err)
		}

		p.edit(`{"approved": true, "invariants": [{"id": "inv_refund_once", "maximum": 2}]}`)
		c.post(path+"/recheck", "").fails(409, "STALE_PLAN_HASH")
		if again := p.execute("early", namedScenarios).want(200); string(again.body) != string(red.body) || again.header.Get("Idempotent-Replayed") != "true" {
			t.Errorf("the replay differs: %s", again.body)
		}
		p.execute("early", `{"seed": "other"}`).fails(409, "IDEMPOTENCY_CONFLICT")
	})
}

func TestAnApprovalGivesWhatARecheckFinds(t *testing.T) {
	url := start(t, "", nil).url
	for _, suite := range []string{"", namedScenarios} {
		p := visit(t, url).analyse(examples.RefundWorkflow).approve()
		if suite != "" {
			p.execute("key", suite).want(200)
		}
		repair := p.result(p.post(p.path+"/repairs", ""))
		path, download := "repairs/"+repair.Get("id").Str(), "artifacts/"+repair.Get("artifactId").Str()+"/download"
		recalled, capsule := p.post(path+"/approve", "").want(200), p.get(download).want(200).body
		fresh := p.post(path+"/recheck", "").want(200)
		if a, b := recalled.Without("id", "recheckId"), fresh.Without("id", "recheckId"); !value.Equal(a, b) {
			t.Errorf("the approval gives %s\nand the recheck %s", a.JSON(), b.JSON())
		}
		if string(capsule) != string(p.get(download).want(200).body) {
			t.Error("the recheck sealed other bytes")
		}
	}
}

func TestAnAnalysisTakesEvents(t *testing.T) {
	c := visit(t, start(t, "", nil).url)
	path := c.upload(examples.RefundWorkflow) + "/analyses"
	analysis := c.result(c.post(path, `{"events": [`+examples.RefundEvent+`]}`))
	if plan := analysis.Get("plan").JSON(); !strings.Contains(plan, "evt_refund_001") {
		t.Errorf("the event is not in %s", plan)
	}
	has(t, c.post(path, `{"events": [{}, 1]}`).fails(400, "MALFORMED_REQUEST"), "jsonPath", `"$.events[1]"`)
	c.post(path, `{"events": [{}`+strings.Repeat(", {}", 20)+`]}`).fails(400, "MALFORMED_REQUEST")
	has(t, c.post(path, `{"events": [{"id": "sk_live_`+strings.Repeat("4eC39HqLy", 3)+`"}]}`).fails(422, "INLINE_SECRET"), "jsonPath", `"$.events[0].id"`)
}

func TestPlanEdits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		draft := visit(t, start(t, url, variables{"RETRYPROOF_MAX_STEPS": "50000"}).url).analyse(examples.RefundWorkflow)
		p := draft.edit(approval)
		draft.patch(approval).fails(409, "STALE_PLAN_HASH")
		p.send("PATCH", p.path+"/plan", approval).fails(400, "MALFORMED_REQUEST")
		same := p.send("PATCH", p.path+"/plan", "{}", "If-Match", p.get(p.path).header.Get("ETag")).want(200)
		has(t, same.Value, "approvedAt", p.Get("approvedAt").JSON(), "plan.bounds.steps", "50000")

		whole := func(key, text string) string {
			return `{"plan": ` + p.Get("plan").With(key, value.MustParse(text)).JSON() + `}`
		}
		for body, path := range map[string]string{
			`{"planVersion": 2}`: "$.planVersion",
			`{"invariants": [{"id": "inv_refund_once", "keyPath": "$.body.id"}]}`:                      "$.invariants[0].keyPath",
			`{"invariants": [{"id": "new", "oracleType": "at_most_once_effect", "effectId": "mail"}]}`: "$.invariants[2].effectId",
			whole("bounds", `{"faults": 2, "overlap": 2, "steps": 50001}`):                             "$.bounds.steps",
			whole("colour", `1`): "$",
		} {
			has(t, p.patch(body).fails(422, "INVALID_PLAN"), "jsonPath", `"`+path+`"`)
		}
		has(t, p.patch(`{"invariants": [{"id": "inv_refund_once", "effectId": "refund"}]}`).fails(422, "INVALID_PLAN"), "effectIds", `["refunds"]`)
		has(t, p.edit(whole("source", `{"mode": "live"}`)).Value, "source.mode", `"rules"`)
		p.execute("unknown", `{"scenarioIds": ["meteor"]}`).fails(422, "UNKNOWN_SCENARIO")

		p = p.edit(whole("faults", `["refusal"]`))
		p.execute("edited", "").fails(422, "PLAN_NOT_APPROVED")
		forged := p.edit(whole("approval", `{"at": "2026-01-01T00:00:00Z", "planHash": `+p.Get("planHash").JSON()+`}`))
		has(t, forged.Value, "approved", "false")
		has(t, p.approve().execute("edited", "").want(200).Value, "verdict", `"pass"`)
		has(t, p.finish(p.post(p.path+"/repairs", "")), "status", `"failed"`, "error.code", `"NOTHING_TO_REPAIR"`)
		has(t, p.edit(`{"approved": false}`).Value, "approved", "false")
	})
}

func TestUnsupportedNodeIsNamedAndCanBeDeclared(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		p := visit(t, start(t, url, nil).url).analyse(chain("python", pythonCode, plainCall)).approve()
		has(t, p.get("workflows/"+p.Get("workflowId").Str()).Value, "coverage.supported", "2", "unsupported.0.nodeId", `"node_1"`)
		has(t, p.execute("blocked", "").fails(422, "UNSUPPORTED_NODE_ON_PATH"), "nodeId", `"node_1"`, "jsonPath", `"$.nodes[1].type"`)
		declared := p.Get("plan").With("declarations", value.MustParse(`[{"node": "N1", "as": "pinned", "output": [{"id": 1}]}]`))
		has(t, p.edit(`{"approved": true, "plan": `+declared.JSON()+`}`).execute("declared", "").want(200).Value, "verdict", `"fail"`)
	})
}

func TestAnExportOfSeveralWorkflows(t *testing.T) {
	sub := strings.Replace(chain("sub", plainCall), `"n8n-nodes-base.webhook", "typeVersion": 2`, `"n8n-nodes-base.executeWorkflowTrigger", "typeVersion": 1`, 1)
	caller := chain("main", `"type": "n8n-nodes-base.executeWorkflow", "typeVersion": 1, "parameters": {"workflowId": "sub"}`)
	p := visit(t, start(t, "", nil).url).analyse("[" + sub + "," + caller + "," + chain("apart") + "]").approve()
	has(t, p.get("workflows/"+p.Get("workflowId").Str()).Value, "name", `"main"`, "pointer", `"/1"`, "followed.0.name", `"sub"`, "ignored", `["apart"]`)
	red := p.execute("key", "").want(200)
	if node := red.Get("findings").At(0).Get("node").Str(); !strings.Contains(node, "sub") {
		t.Errorf("the finding is at %q", node)
	}
	has(t, p.get("executions/"+red.Get("id").Str()+"/findings/0/trace").want(200).Value, "ledger.1.count", "2")
}

func TestProgressStream(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		p := visit(t, start(t, url, variables{"RETRYPROOF_JOB_TIMEOUT": "2s"}).url).long(1_000_000_000)
		job := p.execute("key", "", "Prefer", "respond-async").want(202).Get("jobId").Str()
		events := strings.Split(strings.TrimSpace(string(p.get("jobs/"+job+"/events").want(200).body)), "\n\n")
		last, done := strings.CutPrefix(events[len(events)-1], "event: done\ndata: ")
		if !done || !strings.HasPrefix(events[0], "event: progress\ndata: {") {
			t.Fatalf("got %q", events)
		}
		if value.MustParse(last).Get("progress", "schedules").Num() == 0 {
			t.Errorf("no progress in %s", last)
		}
		p.execute("key", "").fails(422, "TIME_LIMIT")
	})
}
