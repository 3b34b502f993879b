package api

import (
	"context"
	_ "embed" // For the OpenAPI document.
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"retryproof/internal/scenario"
	"retryproof/internal/server/service"
	"retryproof/internal/server/store"
)

//go:embed openapi.json
var document []byte

// Routes returns every operation of the API.
func Routes() []Route {
	const get, post = http.MethodGet, http.MethodPost
	return []Route{
		operation(Route{Name: "startSession", Method: post, Path: "/session", Status: 201, Public: true,
			Summary: "Start an anonymous session and set its cookie"}, startSession),
		operation(Route{Name: "getSession", Method: get, Path: "/session", Status: 200,
			Summary: "The session's CSRF token, resources and jobs"}, getSession),
		operation(Route{Name: "deleteSession", Method: http.MethodDelete, Path: "/session", Status: 200,
			Summary: "Delete the session and everything in it"}, deleteSession),

		operation(Route{Name: "importWorkflow", Method: post, Path: "/workflows", Status: 201,
			Summary: "Import an n8n export"}, importWorkflow),
		reading("/workflows", service.KindWorkflow, (*service.Session).Workflow),
		operation(Route{Name: "analyse", Method: post, Path: "/workflows/{id}/analyses", Subject: service.KindWorkflow, Status: 202, Keyed: true,
			Summary: "Queue an analysis, which drafts a plan"}, queueing((*service.Session).Analyse)),

		reading("/jobs", service.KindJob, (*service.Session).Job),
		operation(Route{Name: "followJob", Method: get, Path: "/jobs/{id}/events", Subject: service.KindJob, Status: 200, Produces: "text/event-stream",
			Summary: "A job's progress, as server-sent events"}, followJob),

		operation(Route{Name: "getAnalysis", Method: get, Path: "/analyses/{id}", Subject: service.KindAnalysis, Status: 200,
			Summary: "Read the analysis; the ETag is its plan hash"}, getAnalysis),
		operation(Route{Name: "editPlan", Method: http.MethodPatch, Path: "/analyses/{id}/plan", Subject: service.KindAnalysis, Status: 200, Headers: []string{"If-Match"},
			Summary: "Edit or approve the plan"}, editPlan),
		operation(Route{Name: "saveScenarios", Method: post, Path: "/analyses/{id}/scenarios", Subject: service.KindAnalysis, Status: 200,
			Summary: "Save named scenarios of the approved plan"}, saveScenarios),
		operation(Route{Name: "execute", Method: post, Path: "/analyses/{id}/executions", Subject: service.KindAnalysis, Status: 200, Keyed: true, Headers: []string{"Idempotency-Key"},
			Summary: "Run the named scenarios, or the full search"}, execute),
		reading("/executions", service.KindExecution, (*service.Session).Execution),
		operation(Route{Name: "getTrace", Method: get, Path: "/executions/{id}/findings/{index}/trace", Subject: service.KindExecution, Status: 200,
			Summary: "Replay a finding, counted from 0"}, getTrace),

		operation(Route{Name: "ready", Method: get, Path: "/ready", Status: 200, Public: true,
			Summary: "Whether the database answers and its schema is current"}, ready),
		operation(Route{Name: "getOpenAPI", Method: get, Path: "/openapi.json", Status: 200, Public: true,
			Summary: "This document"}, func(*call, none) (json.RawMessage, error) { return document, nil }),
	}
}

func reading[T any](collection string, kind service.Kind, read func(*service.Session, context.Context, string) (T, error)) Route {
	name := "get" + strings.ToUpper(string(kind[:1])) + string(kind[1:])
	return operation(Route{Name: name, Method: http.MethodGet, Path: collection + "/{id}", Subject: kind, Status: 200, Summary: "Read the " + string(kind)},
		func(c *call, _ none) (T, error) { return read(c.Session, c.r.Context(), c.id) })
}

func queueing[T any](queue func(*service.Session, context.Context, string, string, T) (*service.Job, error)) func(*call, T) (*service.Job, error) {
	return func(c *call, request T) (*service.Job, error) {
		job, err := queue(c.Session, c.r.Context(), c.id, c.key(), request)
		if err == nil && job.Replayed {
			c.w.Header().Set("Idempotent-Replayed", "true")
		}
		return job, err
	}
}

// finished waits for a job and returns its result. If the client prefers not
// to wait, or the wait is over, it returns pending.
func finished[T any](c *call, job *service.Job) (result *T, err error) {
	if !job.Status.Finished() && !strings.Contains(c.r.Header.Get("Prefer"), "respond-async") {
		if job, err = c.Await(c.r.Context(), job.ID, nil); err != nil {
			return nil, err
		}
	}
	switch job.Status {
	case store.Succeeded:
		result = new(T)
		return result, json.Unmarshal(job.Result, result)
	case store.Failed:
		return nil, job.Error
	}
	return nil, pending{job}
}

// pending is no failure, but ends an operation like one: with a 202 and the job.
type pending struct{ job *service.Job }

func (pending) Error() string { return "the job has not finished" }

// Session is a session as its owner sees it.
type Session struct {
	CSRFToken string    `json:"csrfToken"`
	ExpiresAt time.Time `json:"expiresAt"`
	service.Contents
}

func startSession(c *call, _ none) (*Session, error) {
	visitor, err := c.gate.Start(c.w, c.r)
	if err != nil {
		return nil, err
	}
	return &Session{visitor.CSRFToken, visitor.ExpiresAt, service.Contents{Resources: []service.Entry{}, Jobs: []service.Job{}}}, nil
}

func getSession(c *call, _ none) (*Session, error) {
	contents, err := c.Contents(c.r.Context())
	if err != nil {
		return nil, err
	}
	return &Session{c.CSRFToken, c.ExpiresAt, *contents}, nil
}

// Deletion confirms that a session is gone.
type Deletion struct {
	Deleted bool `json:"deleted"`
}

func deleteSession(c *call, _ none) (Deletion, error) {
	return Deletion{true}, c.gate.End(c.w, c.r, c.Visitor)
}

// Export is a file as n8n saves it.
type Export []byte

func importWorkflow(c *call, export Export) (*service.Workflow, error) {
	return c.Import(c.r.Context(), export)
}

// followJob sends "progress" events, and "done" once the job has finished. A
// stream that ends without it is to be opened again, as browsers do by themselves.
func followJob(c *call, _ none) (written, error) {
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	send := func(event string, job *service.Job) error {
		data, err := json.Marshal(job)
		if err != nil {
			return err
		}
		fmt.Fprintf(c.w, "event: %s\ndata: %s\n\n", event, data)
		return http.NewResponseController(c.w).Flush()
	}
	job, err := c.Await(c.r.Context(), c.id, func(job *service.Job) error { return send("progress", job) })
	if err == nil && job.Status.Finished() {
		_ = send("done", job)
	}
	return written{}, nil
}

func (c *call) tagged(a *service.Analysis, err error) (*service.Analysis, error) {
	if err == nil {
		c.w.Header().Set("ETag", `"`+a.PlanHash+`"`)
	}
	return a, err
}

func getAnalysis(c *call, _ none) (*service.Analysis, error) {
	return c.tagged(c.Analysis(c.r.Context(), c.id))
}

func editPlan(c *call, edit service.PlanEdit) (*service.Analysis, error) {
	// A proxy that compresses a response makes its ETag weak.
	hash := strings.Trim(strings.TrimPrefix(c.r.Header.Get("If-Match"), "W/"), `"`)
	return c.tagged(c.EditPlan(c.r.Context(), c.id, hash, edit))
}

// Selection names scenarios by their ids, or as the analysis lists them.
type Selection struct {
	ScenarioIDs []string `json:"scenarioIds,omitempty"`
	Scenarios   []struct {
		ID string `json:"id"`
	} `json:"scenarios,omitempty"`
}

func saveScenarios(c *call, selection Selection) (*service.Analysis, error) {
	for _, s := range selection.Scenarios {
		selection.ScenarioIDs = append(selection.ScenarioIDs, s.ID)
	}
	return c.tagged(c.SaveScenarios(c.r.Context(), c.id, selection.ScenarioIDs))
}

func execute(c *call, request service.ExecutionRequest) (*service.Execution, error) {
	job, err := queueing((*service.Session).Execute)(c, request)
	if err != nil {
		return nil, err
	}
	execution, err := finished[service.Execution](c, job)
	if err != nil {
		return nil, err
	}
	return execution, c.Blockage(c.r.Context(), execution)
}

func getTrace(c *call, _ none) (*scenario.Trace, error) {
	index, err := strconv.Atoi(c.r.PathValue("index"))
	if err != nil {
		return nil, store.ErrNotFound
	}
	execution, err := c.Execution(c.r.Context(), c.id)
	if err != nil {
		return nil, err
	}
	return c.Replay(c.r.Context(), execution, index)
}

// Readiness says that the server takes requests, and what it offers.
type Readiness struct {
	Ready        bool   `json:"ready"`
	Status       string `json:"status"`
	Scripts      bool   `json:"scripts"`
	AnalysisMode string `json:"analysisMode"`
	RepairMode   string `json:"repairMode"`
}

func ready(c *call, _ none) (Readiness, error) {
	settings := c.gate.Service.Settings
	return Readiness{true, "ready", settings.Scripts, settings.AnalysisMode, settings.RepairMode}, c.gate.Service.Ready(c.r.Context())
}
