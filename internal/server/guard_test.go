package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"retryproof/examples"
	"retryproof/internal/server/api"
	"retryproof/internal/server/store/storetest"
)

func TestEveryRouteRefusesWhatItShould(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := start(t, url, nil)
		owner, other := visit(t, s.url), visit(t, s.url)
		ids, _ := owner.journey(examples.RefundWorkflow)
		document := owner.get("openapi.json").want(200)
		for _, route := range api.Routes() {
			at := func(id string) string { return strings.NewReplacer("{id}", id, "{index}", "0").Replace(route.Path[1:]) }
			path := at(ids[string(route.Subject)])
			send := func(c client, body string, headers ...string) reply {
				return c.send(route.Method, path, body, append([]string{"If-Match", "hash", "Idempotency-Key", "key"}, headers...)...)
			}
			if !document.Get("paths", route.Path, strings.ToLower(route.Method)).IsObject() {
				t.Errorf("the OpenAPI document lacks %s", route.Name)
			}
			owner.send("PUT", path, "").fails(405, "METHOD_NOT_ALLOWED")
			send(owner, "", "Origin", "https://elsewhere.example").fails(403, "FOREIGN_ORIGIN")
			send(owner, "", "Host", "elsewhere.example").fails(403, "FOREIGN_HOST")
			if route.Method == "GET" {
				send(owner, "", "X-CSRF-Token", "", "Origin", s.url).want(200)
			} else {
				send(owner, `{"open": `).fails(400, "MALFORMED_JSON")
				send(owner, strings.Repeat(" ", 1<<20+1)).fails(413, "UPLOAD_TOO_LARGE")
				send(owner, "7").want(400)
			}
			if route.Public {
				continue
			}
			ownID, _, _ := strings.Cut(owner.cookie, ".")
			_, otherSignature, _ := strings.Cut(other.cookie, ".")
			for _, cookie := range []string{"", ownID, ownID + "." + otherSignature} {
				send(owner, "", "Cookie", cookie).fails(401, "NO_SESSION")
			}
			if route.Method != "GET" {
				send(owner, "{}", "X-CSRF-Token", "").fails(403, "CSRF_FAILED")
				send(owner, "{}", "X-CSRF-Token", other.csrf).fails(403, "CSRF_FAILED")
			}
			if route.Subject != "" {
				send(other, "{}").fails(403, "FOREIGN_RESOURCE")
				owner.send(route.Method, at("unknown"), "").fails(404, "NOT_FOUND")
				owner.send(route.Method, at("%00%ff"), "").fails(404, "NOT_FOUND")
			}
		}
		owner.get("nothing").fails(404, "NOT_FOUND")
		owner.get("analyses/"+ids["workflow"]).fails(404, "NOT_FOUND")
		p := other.demo()
		other.post(p.path+"/repairs", `{"executionId": "`+ids["execution"]+`"}`).fails(403, "FOREIGN_RESOURCE")
		other.post(p.path+"/repairs", `{"executionId": "\u0000"}`).fails(404, "NOT_FOUND")
		other.post(p.path+"/executions", "").fails(400, "MALFORMED_REQUEST")
		has(t, p.execute("key", `{"scenarioIds": "all"}`).fails(400, "MALFORMED_REQUEST"), "jsonPath", `"$.scenarioIds"`)
	})
}

func TestUploads(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		c := visit(t, start(t, url, variables{"RETRYPROOF_IMPORTS_PER_SESSION": "2"}).url)
		c.post("workflows", "").fails(400, "MALFORMED_JSON")
		c.post("workflows", `{"name": "package"}`).fails(400, "NOT_A_WORKFLOW")
		c.post("workflows", strings.Repeat("[", 5000)).fails(422, "OVER_LIMIT")
		c.post("workflows", strings.ReplaceAll(chain("twins", plainCall), `"name": "N1"`, `"name": "N0"`)).fails(422, "INVALID_WORKFLOW")
		c.upload("\ufeff" + examples.RefundWorkflow + strings.Repeat(" ", 1<<20-3-len(examples.RefundWorkflow)))
		odd := strings.ReplaceAll(chain("odd", plainCall), `N1`, `<b>\u0000\ud800'`)
		has(t, c.analyse(odd).approve().execute("key", "").want(200).Value, "verdict", `"fail"`)
		has(t, c.post("workflows", examples.RefundWorkflow).fails(429, "BUDGET_SPENT"), "limit", "2")
		c.signIn().upload(examples.RefundWorkflow)
	})
}

func TestWorkIsCapped(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := start(t, url, variables{"RETRYPROOF_OPEN_JOBS_PER_SESSION": "1", "RETRYPROOF_OPEN_JOBS": "2", "RETRYPROOF_JOBS_PER_SESSION": "2"})
		first, second, third := visit(t, s.url).long(1_000_000_000), visit(t, s.url).long(1_000_000_000), visit(t, s.url).demo()
		first.execute("a", "", "Prefer", "respond-async").want(202)
		has(t, first.execute("b", "").fails(429, "TOO_MUCH_WORK"), "limit", "1")
		second.execute("a", "", "Prefer", "respond-async").want(202)
		has(t, third.execute("a", "").fails(429, "TOO_MUCH_WORK"), "limit", "2")
		first.send("DELETE", "session", "").want(200)
		second.send("DELETE", "session", "").want(200)
		third.execute("a", "").want(200)
		third.execute("b", "").fails(429, "BUDGET_SPENT")
	})
}

func TestProductionRules(t *testing.T) {
	s := start(t, storetest.Postgres(t), production(variables{"RETRYPROOF_SESSIONS_PER_CLIENT": "2", "RETRYPROOF_PROXY_HOPS": "1", "RETRYPROOF_ALLOWED_HOSTS": "Lab.example"}))
	stranger := client{t: t, url: s.url}
	for i := range 2 {
		r := stranger.post("session", "", "Host", "lab.example", "Origin", "https://lab.example", "X-Forwarded-For", fmt.Sprintf("192.0.2.%d, 198.51.100.1", i)).want(201)
		cookie, err := http.ParseSetCookie(r.header.Get("Set-Cookie"))
		if err != nil || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(cookie.Name, "__Host-") {
			t.Errorf("the cookie is %v, %v", cookie, err)
		}
		if policy := r.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || r.header.Get("Strict-Transport-Security") == "" {
			t.Errorf("the headers are %v", r.header)
		}
	}
	stranger.post("session", "", "X-Forwarded-For", "192.0.2.9, 198.51.100.1").fails(429, "BUDGET_SPENT")
	stranger.post("session", "", "Host", "other.example").fails(403, "FOREIGN_HOST")
	stranger.send("GET", "ready", "", "Host", "192.0.2.1:8080").want(200)
	stranger.get("/metrics").fails(404, "NOT_FOUND")
	if strings.Contains(fmt.Sprint(storetest.Dump(t, s.DB()), s.log), "198.51.100") {
		t.Error("a client's address was kept")
	}

	c := visit(t, s.url)
	c.journey(examples.RefundWorkflow)
	p := c.analyse(chain("script", scriptCode, plainCall)).approve()
	has(t, c.get("workflows/"+p.Get("workflowId").Str()).Value, "unsupported.0.nodeId", `"node_1"`)
	has(t, p.execute("key", "").fails(422, "UNSUPPORTED_NODE_ON_PATH"), "nodeId", `"node_1"`)
	for range 8 {
		c.upload(examples.RefundWorkflow)
	}
	c.post("workflows", examples.RefundWorkflow).fails(429, "BUDGET_SPENT")
}

func TestScriptsRunOutsideProduction(t *testing.T) {
	p := visit(t, start(t, "", nil).url).analyse(chain("script", scriptCode, plainCall)).approve()
	has(t, p.execute("key", "").want(200).Value, "verdict", `"fail"`)
}

func TestReadinessAndMetrics(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := start(t, url, variables{"RETRYPROOF_METRICS_TOKEN": "token"})
		p := visit(t, s.url).demo()
		p.get("/metrics").fails(404, "NOT_FOUND")
		text := string(p.send("GET", "/metrics", "", "Authorization", "Bearer token").want(200).body)
		for _, line := range []string{`retryproof_requests_total{route="POST /api/v1/workflows",status="201"} 1`, `retryproof_jobs_total{kind="analysis",code="OK"} 1`, "retryproof_open_jobs 0"} {
			if !strings.Contains(text, line+"\n") {
				t.Errorf("the metrics lack %s", line)
			}
		}
		p.get("ready").want(200)
		_, err := s.DB().Exec(`DELETE FROM goose_db_version WHERE version_id = 2`)
		must(t, err)
		p.get("ready").fails(503, "STORE_UNAVAILABLE")
	})
}
