package server_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"retryproof/examples"
	"retryproof/internal/assist/mock"
	"retryproof/internal/repair"
	"retryproof/internal/server/store/storetest"
)

const noChanges = `{"effects": [], "keys": [], "fixtures": [], "scenarios": []}`

func TestLiveAnalysesHaveBudgetsAndAPrivateCache(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		model := mock.Start(t, mock.Says(noChanges), mock.Says(`{"verdict": "pass"}`), mock.Status(401, ""))
		env := model.Settings()
		env["DEMO_MODEL_MODE"], env["RETRYPROOF_LIVE_ANALYSES_PER_SESSION"], env["RETRYPROOF_LIVE_ANALYSES"] = "live", "2", "3"
		s := start(t, url, env)
		first, second := visit(t, s.url), visit(t, s.url)
		own, others := first.upload(examples.RefundWorkflow)+"/analyses", second.upload(examples.RefundWorkflow)+"/analyses"

		has(t, first.result(first.post(own, "")), "source", `{"mode": "live", "model": "gpt-5.6-sol"}`, "approved", "false")
		has(t, first.finish(first.post(own, "")), "error.code", `"MODEL_ANSWER_REJECTED"`)
		has(t, first.post(own, "").fails(429, "BUDGET_SPENT"), "shared", "false")
		has(t, second.finish(second.post(others, "")), "error.code", `"MODEL_UNAVAILABLE"`, "error.status", "503")
		has(t, second.post(others, "").fails(429, "BUDGET_SPENT"), "shared", "true")

		has(t, first.result(first.post(own, `{"mode": "cached"}`)), "source.mode", `"cached"`)
		has(t, second.result(second.post(others, `{"mode": "cached"}`)), "source.mode", `"rules"`)
		first.post(own, `{"mode": "clever"}`).fails(400, "MALFORMED_REQUEST")
		if calls := len(model.Requests()); calls != 3 {
			t.Errorf("the model was called %d times", calls)
		}
		if strings.Contains(fmt.Sprint(storetest.Dump(t, s.DB()), s.log), mock.Key) {
			t.Error("the API key is in a row or the log")
		}
		first.send("DELETE", "session", "").want(200)
		if rows := storetest.Dump(t, s.DB())["answers"]; rows != nil {
			t.Errorf("answers are left: %q", rows)
		}
	})
}

func TestALiveRepairIsRecheckedLikeAnyOther(t *testing.T) {
	// The model offers what the rules found.
	byRules := visit(t, start(t, "", nil).url).demo()
	var candidate repair.Candidate
	must(t, json.Unmarshal(byRules.result(byRules.post(byRules.path+"/repairs", "")).Get("candidate").AppendJSON(nil), &candidate))
	storetest.Each(t, func(t *testing.T, url string) {
		env := mock.Start(t, mock.Patches(candidate)).Settings()
		env["RETRYPROOF_LIVE_REPAIRS_PER_SESSION"] = "1"
		p := visit(t, start(t, url, env).url).demo()
		for _, mode := range []string{`"live"`, `"cached"`} {
			found := p.result(p.post(p.path+"/repairs", `{"mode": `+mode+`}`))
			has(t, found, "source.mode", mode)
			has(t, p.post("repairs/"+found.Get("id").Str()+"/recheck", "").want(200).Value, "verdict", `"pass"`)
		}
		p.post(p.path+"/repairs", `{"mode": "live"}`).fails(429, "BUDGET_SPENT")
	})
}

func TestLiveModeThatIsNotOfferedIsA503(t *testing.T) {
	model := mock.Start(t, mock.Says(noChanges))
	for _, s := range []*site{
		start(t, "", nil),
		start(t, storetest.Postgres(t), production(variables{"OPENAI_API_KEY": mock.Key, "OPENAI_BASE_URL": model.URL, "CODEX_REPAIR_MODE": "live"})),
	} {
		p := visit(t, s.url).demo()
		p.post("workflows/"+p.Get("workflowId").Str()+"/analyses", `{"mode": "live"}`).fails(503, "MODEL_UNAVAILABLE")
		p.post(p.path+"/repairs", `{"mode": "live"}`).fails(503, "MODEL_UNAVAILABLE")
	}
}
