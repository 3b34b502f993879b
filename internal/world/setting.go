// Package world is what surrounds an execution: senders, providers, stores, the
// clock and the ledger of effects. A World is immutable and forks for free.
package world

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"retryproof/internal/engine"
	"retryproof/internal/item"
	"retryproof/internal/sql"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// Setup describes the surroundings of one trigger, as plain data.
type Setup struct {
	Trigger string `json:"trigger,omitempty"`
	// Sender is a profile's id. Empty means the one that the trigger implies.
	Sender string `json:"sender,omitempty"`
	// Key lists the paths that together identify an event.
	Key    []string `json:"key,omitempty"`
	Events []Event  `json:"events,omitempty"`
	Fixtures
	// SQL is run first, on empty stores.
	SQL  []string    `json:"sql,omitempty"`
	Env  value.Value `json:"env,omitzero"`
	Vars value.Value `json:"vars,omitzero"`
	Seed string      `json:"seed,omitempty"`
	// RetryAfterSeconds overrides how late the sender's last delivery may come.
	RetryAfterSeconds int64 `json:"retryAfterSeconds,omitempty"`
	// Denied lists the ids of assumptions that are known not to hold.
	Denied  []string `json:"denied,omitempty"`
	Tallies []Tally  `json:"tallies,omitempty"`
}

// Setting is a Setup bound to a Program. It remembers every execution and
// operation that it has worked out, and belongs to one goroutine.
type Setting struct {
	Setup
	Program *engine.Program
	Trigger *engine.Site
	Sender  Sender
	// Names holds each event's identity.
	Names []string

	initial    table.State
	starts     map[startKey]*engine.State
	operations map[operationKey]*Operation
}

// attemptGapMs makes both the seconds and the milliseconds of two attempts differ.
const attemptGapMs = second + 7

type startKey struct {
	event, attempt int
	atMs           int64
}

// NewSetting checks a Setup against the Program. With no Trigger, it takes the first.
func NewSetting(program *engine.Program, setup Setup) (*Setting, error) {
	s := &Setting{Setup: setup, Program: program, starts: map[startKey]*engine.State{}, operations: map[operationKey]*Operation{}}
	var err error
	if s.Trigger, err = FindTrigger(program, setup.Trigger); err != nil {
		return nil, err
	}
	var known bool
	if s.Sender, known = SenderByID(cmp.Or(setup.Sender, s.Trigger.Model.Trigger.Sender)); !known && setup.Sender != "" {
		return nil, fmt.Errorf("there is no sender profile %q", setup.Sender)
	} else if !known {
		s.Sender, _ = SenderByID("app")
	}
	if setup.RetryAfterSeconds > 0 {
		s.Sender.WindowMs = setup.RetryAfterSeconds * second
	}
	for i, event := range setup.Events {
		name := event.Identity(setup.Key)
		if name == "" || slices.Contains(s.Names, name) {
			name = "event-" + strconv.Itoa(i+1)
			if s.Sender.Ticks {
				name = "tick-" + strconv.Itoa(i+1)
			}
		}
		s.Names = append(s.Names, name)
	}
	for _, statements := range setup.SQL {
		if s.initial, err = sql.Setup(s.initial, statements, Epoch); err != nil {
			return nil, fmt.Errorf("the set-up SQL cannot be run: %w", err)
		}
	}
	s.initial = s.initial.Settled()
	for _, name := range slices.Sorted(maps.Keys(setup.Rows)) {
		s.initial = s.initial.Seeded(name, setup.Rows[name])
	}
	return s, nil
}

// FindTrigger returns the trigger of that name, or with no name the first.
func FindTrigger(program *engine.Program, name string) (*engine.Site, error) {
	if name != "" {
		if site := program.Site(name); site != nil && site.Model.Trigger != nil {
			return site, nil
		}
		return nil, fmt.Errorf("the workflow has no enabled trigger named %q", name)
	}
	if triggers := program.Triggers(); len(triggers) > 0 {
		return triggers[0], nil
	}
	return nil, fmt.Errorf("the workflow has no enabled trigger")
}

// ArrivalMs returns when a delivery arrives. Attempts are a second apart, and
// a late one comes at the end of the sender's window. No execution's progress
// plays a part, so that equal states hash equally.
func (s *Setting) ArrivalMs(w *World, d Delivery) int64 {
	if d.AtMs != 0 {
		return d.AtMs
	}
	first := s.FirstArrivalMs(d.Event)
	if d.Late {
		first += s.Sender.WindowMs
	}
	return first + int64(w.Events[d.Event].Attempts)*attemptGapMs
}

// FirstArrivalMs returns when an event's first delivery arrives.
func (s *Setting) FirstArrivalMs(event int) int64 {
	if at := s.Events[event].At; !at.IsZero() {
		return at.UnixMilli()
	} else if s.Sender.Ticks {
		return Epoch.UnixMilli() + int64(event)*hour
	}
	return Epoch.UnixMilli() + int64(event)*5*second
}

func (s *Setting) eventSeed(event int) uint64 {
	return value.Mix(value.HashString(s.Seed), uint64(event))
}

func (s *Setting) begin(key startKey) *engine.State {
	if state, ok := s.starts[key]; ok {
		return state
	}
	event := s.Events[key.event]
	jsons := event.Item.Elems()
	if !event.Item.IsArray() {
		jsons = []value.Value{event.Item.Or(value.EmptyObject)}
	}
	items := make([]item.Item, len(jsons))
	for i, json := range jsons {
		if s.Sender.RetryHeader != "" && key.attempt > 0 && json.Has("headers") {
			json = json.WithIn([]string{"headers", s.Sender.RetryHeader}, value.String(strconv.Itoa(key.attempt)))
		}
		items[i] = item.Item{JSON: json, Binary: event.Binary}
		if i > 0 {
			items[i].Lineage.Path = "/" + s.Trigger.Name + "[" + strconv.Itoa(i) + "]"
		}
	}
	state := s.Program.Begin(&engine.Start{
		Trigger: s.Trigger, Items: items, Env: s.Env, Vars: s.Vars, AtMs: key.atMs,
		ID:   strconv.Itoa(1000*(key.event+1) + key.attempt + 1),
		Seed: value.Mix(s.eventSeed(key.event), uint64(key.attempt)),
	})
	s.starts[key] = state
	return state
}
