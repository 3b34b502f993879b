package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/server/service"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// formReader gathers what is wrong with a form's fields.
type formReader struct {
	url.Values
	problems []error
}

// read returns a new plan with the form's changes. The service validates it.
func (f *contractForm) read(sent url.Values) (*contract.Contract, error) {
	r := &formReader{Values: sent}
	text := []byte(sent.Get(wholeField))
	if !sent.Has(wholeField) {
		text = f.plan.Value().AppendJSON(nil)
	}
	plan, err := contract.Parse(text)
	if err == nil && !sent.Has(wholeField) {
		r.readInvariants(plan)
		r.readDeclarations(plan, f.declarable)
		r.readFaults(plan)
		for i := range plan.Paths {
			r.readPath(i, &plan.Paths[i])
		}
		r.readAssumptions(plan, f.plan)
		plan.Env, plan.Vars = readJSON[value.Value](r, "env", "$env"), readJSON[value.Value](r, "vars", "$vars")
		err = errors.Join(r.problems...)
	}
	if err != nil {
		return nil, service.Refusal(http.StatusUnprocessableEntity, "INVALID_PLAN", err.Error(), nil)
	}
	return plan, nil
}

func readJSON[T any](r *formReader, field, label string) (read T) {
	text := r.Get(field)
	if strings.TrimSpace(text) == "" {
		return read
	}
	parsed, err := workflow.ParseJSON([]byte(text))
	if err != nil {
		r.problems = append(r.problems, fmt.Errorf("%s: %w", label, err))
		return read
	}
	decoder := json.NewDecoder(strings.NewReader(parsed.JSON()))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&read) != nil {
		r.problems = append(r.problems, fmt.Errorf("%s: the JSON does not have the form shown below the field", label))
	}
	return read
}

func (r *formReader) number(field, label string) int {
	number, err := strconv.Atoi(strings.TrimSpace(r.Get(field)))
	if err != nil {
		r.problems = append(r.problems, fmt.Errorf("%s must be a whole number", label))
	}
	return number
}

// readInvariants keeps the order of those that stay, so that an untouched form leaves the plan's hash alone.
func (r *formReader) readInvariants(plan *contract.Contract) {
	for i, effect := range plan.Effects {
		for _, oracle := range oracles() {
			found, listed := invariant(plan, effect.ID, oracle)
			if found.Maximum = nil; oracle == contract.AtMostOnce && r.Get(name("effect", i, "maximum")) != "" {
				found.Maximum = new(r.number(name("effect", i, "maximum"), fmt.Sprintf("the maximum of %q", effect.Node)))
			}
			same := func(other contract.Invariant) bool { return other.ID == found.ID }
			ticked := r.Has(name("effect", i, oracle))
			switch {
			case ticked && listed:
				plan.Invariants[slices.IndexFunc(plan.Invariants, same)] = found
			case ticked:
				plan.Invariants, plan.Effects[i].Role = append(plan.Invariants, found), ""
			case listed:
				plan.Invariants = slices.DeleteFunc(plan.Invariants, same)
			}
			switch at, reason := acceptance(plan, found.ID), strings.TrimSpace(r.Get(acceptanceField(i, oracle))); {
			case ticked && reason != "" && at >= 0:
				plan.Accepted[at].Reason = reason
			case ticked && reason != "":
				plan.Accepted = append(plan.Accepted, contract.Acceptance{Invariant: found.ID, Reason: reason})
			case at >= 0:
				plan.Accepted = slices.Delete(plan.Accepted, at, at+1)
			}
		}
	}
}

func (r *formReader) readDeclarations(plan *contract.Contract, names []string) {
	plan.Declarations = nil
	for i, nodeName := range names {
		declaration := engine.Declaration{Node: nodeName, As: r.Get(name("node", i, "as"))}
		if declaration.As == engine.Pinned {
			declaration.Output = readJSON[[]value.Value](r, name("node", i, "output"), fmt.Sprintf("the output of %q", nodeName))
		}
		if declaration.As != "" {
			plan.Declarations = append(plan.Declarations, declaration)
		}
		if node.Access(declaration.As).Writes() && !slices.ContainsFunc(plan.Effects, func(e contract.Effect) bool { return e.Node == nodeName }) {
			plan.AddEffect(nodeName, node.Record, "")
		}
	}
}

// readAssumptions comes last. An assumption that only puts a key or a declaration into
// words goes when that changes, and cannot be denied alone, since the result would still rest on it.
func (r *formReader) readAssumptions(plan, earlier *contract.Contract) {
	plan.Assumptions = nil
	for i, assumption := range earlier.Assumptions {
		assumption.Denied = !r.Has(name("assumption", i))
		stands, remedy := true, ""
		switch kind, subject, _ := strings.Cut(assumption.ID, ":"); kind {
		case "digest_key":
			remedy, stands = "name the event's own id as the business key", slices.ContainsFunc(plan.Paths, func(now contract.Path) bool {
				return now.Trigger == subject && slices.ContainsFunc(earlier.Paths, func(was contract.Path) bool { return was.Trigger == subject && slices.Equal(was.Key, now.Key) })
			})
		case "declared":
			remedy, stands = "declare what the node really does", slices.ContainsFunc(plan.Declarations, func(now engine.Declaration) bool {
				return now.Node == subject && slices.ContainsFunc(earlier.Declarations, func(was engine.Declaration) bool { return was.Node == subject && was.As == now.As })
			})
		}
		if stands && assumption.Denied && remedy != "" {
			r.problems = append(r.problems, fmt.Errorf("to drop assumption %d, %s", i+1, remedy))
		}
		if stands {
			plan.Assumptions = append(plan.Assumptions, assumption)
		}
	}
}

func (r *formReader) readFaults(plan *contract.Contract) {
	for _, kind := range contract.New("").Faults {
		if !r.Has(name("fault", kind)) {
			plan.Faults = slices.DeleteFunc(plan.Faults, func(other contract.FaultKind) bool { return other == kind })
		} else if !slices.Contains(plan.Faults, kind) {
			plan.Faults = append(plan.Faults, kind)
		}
	}
	plan.Bounds.Faults, plan.Bounds.Overlap = r.number("bounds.faults", "the number of faults"), r.number("bounds.overlap", "the number of executions")
}

func (r *formReader) readPath(i int, path *contract.Path) {
	path.Sender, path.SilentLossOnly, path.Key = r.Get(name("path", i, "sender")), r.Has(name("path", i, "silent")), nil
	for line := range strings.Lines(r.Get(name("path", i, "key"))) {
		if line = strings.TrimSpace(line); line != "" {
			path.Key = append(path.Key, line)
		}
	}
	of := fmt.Sprintf(" of path %d", i+1)
	for n := range path.Events {
		path.Events[n].Item = readJSON[value.Value](r, name("path", i, "event", n), fmt.Sprintf("event %d%s", n+1, of)).Or(value.Null)
	}
	path.Answers = readJSON[map[string]world.Answer](r, name("path", i, "answers"), "the answers"+of)
	path.Rows = readJSON[map[string][]value.Value](r, name("path", i, "rows"), "the rows"+of)
}
