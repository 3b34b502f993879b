package world

import (
	"cmp"
	"slices"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// Fault is what goes wrong at a call.
type Fault string

// The faults. All but a refusal leave the workflow with an unknown outcome.
const (
	// Refusal is a 429; nothing is done.
	Refusal Fault = "refusal"
	// LostResponse closes the connection after the work is done.
	LostResponse Fault = "lost_response"
	// ServerError is a 500; nothing is done.
	ServerError Fault = "error"
	// ErrorAfterEffect is a 500 although the work is done.
	ErrorAfterEffect Fault = "error_after_effect"
	// LostRequest closes the connection; nothing is done.
	LostRequest Fault = "lost_request"
)

// Faults returns every fault.
func Faults() []Fault {
	return []Fault{Refusal, LostResponse, ServerError, ErrorAfterEffect, LostRequest}
}

// GetsThrough reports whether the call is carried out in spite of the fault.
func (f Fault) GetsThrough() bool { return f == "" || f == LostResponse || f == ErrorAfterEffect }

// World is one moment of a simulation. Methods return a new World and share the rest.
type World struct {
	Stores table.State
	// Running holds the executions that have not ended, oldest first.
	Running []Execution
	// Events holds what the sender knows of each event.
	Events []Progress
	// Deliveries counts the executions so far.
	Deliveries int

	storesHash uint64
}

// Execution is one attempt at one event.
type Execution struct {
	State *engine.State
	// Number counts the deliveries from 1; Attempt counts the event's from 0.
	Number, Event, Attempt int
	// DeadlineMs is when the sender stops waiting, or 0 for never.
	DeadlineMs int64
	// Awaited is set while the sender waits for the answer.
	Awaited bool
	// Retry marks a delivery that the sender made because it had no 2xx.
	Retry bool
	Late  bool
	// Calm is set if the execution began alone and has met no fault.
	Calm bool
	// Course is a hash of what the execution has heard, read and stored. Attempts
	// on one course differ only in ids and times that nothing else has seen yet.
	Course uint64
}

// Progress is how far one event has come.
type Progress struct {
	Attempts int
	// Acknowledged is set once the sender has seen a 2xx, or needs none.
	Acknowledged bool
	// Owed is set while the sender means to retry.
	Owed bool
	// RetriedEarly is set once a retry has overlapped another execution.
	RetriedEarly bool
	// Failed is set once an execution shows as failed or crashed in n8n.
	Failed bool
	// Calm is set once a calm execution has ended.
	Calm bool
}

// Delivery is the arrival of an event.
type Delivery struct {
	Event int
	Retry bool
	// Late puts it at the end of the sender's window, when a guard may have expired.
	Late bool
	// AtMs and TimeoutMs override the Setting's times.
	AtMs, TimeoutMs int64
}

// Outcome is how a call goes. The zero Outcome is a typical success.
type Outcome struct {
	Fault Fault
	// Body overrides the provider's answer.
	Body value.Value
	// ElapsedMs overrides the typical duration, and may outlast the node's timeout.
	ElapsedMs int64
}

// Happening is what one step did.
type Happening struct {
	// Operation is set if a call got through. Answer is what the node heard.
	Operation *Operation
	Answer    node.Answer
	// Heard is set if the sender got the response. GaveUp is set if it stopped waiting.
	Heard, GaveUp bool
}

// Initial returns the world before any event.
func (s *Setting) Initial() World {
	return World{Events: make([]Progress, len(s.Events))}.WithStores(s.initial)
}

// WithStores returns the world with other stores.
func (w World) WithStores(stores table.State) World {
	w.Stores, w.storesHash = stores, stores.Hash(func(string) bool { return true })
	return w
}

// Deliver starts an execution, which is the last of Running.
func (s *Setting) Deliver(w World, d Delivery) World {
	atMs, overlapping := s.ArrivalMs(&w, d), len(w.Running) > 0
	progress := w.progress(d.Event)
	w.Deliveries++
	e := Execution{
		State:  s.begin(startKey{d.Event, progress.Attempts, atMs}),
		Number: w.Deliveries, Event: d.Event, Attempt: progress.Attempts,
		Awaited: s.Trigger.Model.Trigger.Mode != "", Retry: d.Retry, Late: d.Late, Calm: !overlapping,
	}
	e.Course = value.Mix(uint64(d.Event), value.Bool(d.Late).Hash())
	if s.Sender.RetryHeader != "" {
		e.Course = value.Mix(e.Course, uint64(min(1, e.Attempt)))
	}
	if timeoutMs := cmp.Or(d.TimeoutMs, s.Sender.TimeoutMs); timeoutMs > 0 {
		e.DeadlineMs = atMs + timeoutMs
	}
	progress.Attempts++
	progress.Acknowledged = progress.Acknowledged || !e.Awaited
	if d.Retry {
		progress.Owed, progress.RetriedEarly = false, progress.RetriedEarly || overlapping
	}
	w.Running = append(slices.Clip(w.Running), e)
	return w
}

// Step answers what one running execution asks, and runs it to its next ask.
// The execution must not be halted.
func (s *Setting) Step(w World, index int, outcome Outcome) (World, Happening) {
	var happening Happening
	e := w.Running[index]
	reply := engine.Reply{}
	switch e.State.Ask {
	case engine.AskEnd:
		progress := w.progress(e.Event)
		progress.Failed, progress.Calm = progress.Failed || e.State.Failed != nil, progress.Calm || e.Calm
		if e.Awaited {
			// A trigger with nothing to say still ends the request.
			progress.Acknowledged, progress.Owed = true, false
		}
		w.Running = slices.Delete(slices.Clone(w.Running), index, index+1)
		return w, happening
	case engine.AskRespond:
		if happening.Heard = e.Awaited; e.Awaited {
			s.conclude(&w, &e, e.State.Response.Status)
		}
	case engine.AskCall:
		reply = s.call(&w, &e, outcome, &happening)
	}
	e.State = e.State.Next(reply)
	e.Course = value.Mix(e.Course, uint64(e.State.Site.Index)<<32|uint64(reply.Answer.Status)<<8|uint64(e.State.Ask))
	if e.Awaited && e.DeadlineMs > 0 && e.State.AtMs > e.DeadlineMs {
		happening.GaveUp = true
		s.conclude(&w, &e, 0)
	}
	w.Running = slices.Clone(w.Running)
	w.Running[index] = e
	return w, happening
}

// Crash kills every running execution but those that sleep in a durable wait.
func (s *Setting) Crash(w World) World {
	running := w.Running
	w.Running = nil
	for _, e := range running {
		e.Calm = false
		if e.Awaited {
			s.conclude(&w, &e, 0)
		}
		if e.State.Durable {
			w.Running = append(w.Running, e)
		} else {
			w.progress(e.Event).Failed = true
		}
	}
	return w
}

// Find returns the place in Running of the execution with that number, or -1.
func (w *World) Find(number int) int {
	return slices.IndexFunc(w.Running, func(e Execution) bool { return e.Number == number })
}

func (w *World) progress(event int) *Progress {
	w.Events = slices.Clone(w.Events)
	return &w.Events[event]
}

// conclude ends the sender's wait, with a status or with 0 for none.
func (s *Setting) conclude(w *World, e *Execution, status int) {
	progress := w.progress(e.Event)
	e.Awaited = false
	retries := s.Sender.RetriesErrors
	if status == 0 {
		retries = s.Sender.RetriesSilence
	}
	switch {
	// A redirect is how a workflow answers a browser, which does not come back.
	case status >= 200 && status < 400:
		progress.Acknowledged, progress.Owed = true, false
	case retries && !progress.Acknowledged && (!e.Retry || !e.Calm):
		progress.Owed = true
	}
}

func (s *Setting) call(w *World, e *Execution, outcome Outcome, happening *Happening) engine.Reply {
	call := e.State.Call
	reply := engine.Reply{ElapsedMs: cmp.Or(outcome.ElapsedMs, call.DurationMs)}
	if outcome.Fault.GetsThrough() {
		op := s.Operation(w, e)
		if outcome.Body.Defined() {
			op = s.operate(w, e, outcome.Body)
		}
		if op.Answer.Err == nil && (call.Store != nil || len(op.Changes) > 0) {
			w.Stores, w.storesHash = op.stores, op.storesHash
		}
		happening.Operation, reply.Answer, e.Course = op, op.Answer, e.Course+op.traceHash
	}
	switch outcome.Fault {
	case Refusal:
		reply.Answer = node.Answer{Status: 429, Body: value.Object(value.M("error", value.String("rate_limited")))}
	case ServerError, ErrorAfterEffect:
		reply.Answer = node.Answer{Status: 500, Body: value.Object(value.M("error", value.String("server_error")))}
	case LostResponse, LostRequest:
		reply.Answer = node.Answer{}
	}
	if call.TimeoutMs > 0 && reply.ElapsedMs > call.TimeoutMs {
		if reply.ElapsedMs = call.TimeoutMs; outcome.ElapsedMs > 0 {
			reply.Answer = node.Answer{TimedOut: true}
		}
	}
	e.Calm = e.Calm && outcome.Fault == ""
	happening.Answer = reply.Answer
	return reply
}
