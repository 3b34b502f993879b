package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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

// wholeField holds the plan as YAML, in a form of its own.
const wholeField = "yaml"

func oracles() []contract.Oracle { return []contract.Oracle{contract.AtMostOnce, contract.NoLoss} }

// name returns a field's name, such as "path.0.sender".
func name(parts ...any) string {
	return strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(parts...)), " ", ".")
}

// invariant returns the plan's invariant for an effect and oracle, or else the one that ticking its box adds.
func invariant(plan *contract.Contract, effectID string, oracle contract.Oracle) (found contract.Invariant, listed bool) {
	if i := slices.IndexFunc(plan.Invariants, func(i contract.Invariant) bool { return i.EffectID == effectID && i.Oracle == oracle }); i >= 0 {
		return plan.Invariants[i], true
	}
	return contract.Invariant{ID: "inv_" + effectID + "_" + string(oracle), Oracle: oracle, EffectID: effectID, KeyPath: contract.LedgerKey}, false
}

// acceptance returns the place of an invariant among those that are accepted as broken, or -1.
func acceptance(plan *contract.Contract, invariantID string) int {
	return slices.IndexFunc(plan.Accepted, func(a contract.Acceptance) bool { return a.Invariant == invariantID })
}

func acceptanceField(effect int, oracle contract.Oracle) string { return name("effect", effect, oracle, "accepted") }

// fill sets every field from the plan.
func (f *contractForm) fill() error {
	plan := f.plan
	whole, err := contract.Marshal(plan)
	f.values = url.Values{
		wholeField: {string(whole)}, "bounds.faults": {strconv.Itoa(plan.Bounds.Faults)}, "bounds.overlap": {strconv.Itoa(plan.Bounds.Overlap)},
		"env": {jsonText(plan.Env)}, "vars": {jsonText(plan.Vars)},
	}
	for _, kind := range plan.Faults {
		f.tick(name("fault", kind), true)
	}
	for i, effect := range plan.Effects {
		for _, oracle := range oracles() {
			found, listed := invariant(plan, effect.ID, oracle)
			f.tick(name("effect", i, oracle), listed)
			if at := acceptance(plan, found.ID); at >= 0 {
				f.values.Set(acceptanceField(i, oracle), plan.Accepted[at].Reason)
			}
			if found.Maximum != nil {
				f.values.Set(name("effect", i, "maximum"), strconv.Itoa(*found.Maximum))
			}
		}
	}
	for i, assumption := range plan.Assumptions {
		f.tick(name("assumption", i), !assumption.Denied)
	}
	// The declared nodes come first among the declarable.
	for i, declaration := range plan.Declarations {
		f.values.Set(name("node", i, "as"), declaration.As)
		f.values.Set(name("node", i, "output"), jsonText(declaration.Output))
	}
	for i, path := range plan.Paths {
		f.values.Set(name("path", i, "sender"), path.Sender)
		f.values.Set(name("path", i, "key"), strings.Join(path.Key, "\n"))
		f.tick(name("path", i, "silent"), path.SilentLossOnly)
		f.values.Set(name("path", i, "answers"), jsonText(path.Answers))
		f.values.Set(name("path", i, "rows"), jsonText(path.Rows))
		for n, event := range path.Events {
			f.values.Set(name("path", i, "event", n), jsonText(event.Item))
		}
	}
	return err
}

func (f *contractForm) tick(field string, on bool) {
	if on {
		f.values.Set(field, "on")
	}
}

// keep shows what was sent in place of the plan, in the one form that sent it.
func (f *contractForm) keep(sent url.Values) {
	if !sent.Has(wholeField) {
		f.values = url.Values{wholeField: f.values[wholeField]}
	}
	maps.Copy(f.values, sent)
}

// jsonText returns indented JSON, or nothing for what is absent.
func jsonText(data any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if encoder.Encode(data) != nil || text.String() == "null\n" {
		return ""
	}
	return strings.TrimSpace(text.String())
}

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
	for i := range plan.Assumptions {
		plan.Assumptions[i].Denied = !r.Has(name("assumption", i))
	}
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

// option is one choice of a select element.
type option struct{ value, label string }

func senderOptions(chosen string) (options []option) {
	if chosen == "" {
		options = append(options, option{"", "As the trigger implies"})
	}
	for _, sender := range world.Senders() {
		who := cmp.Or(map[string]string{world.UnknownSender: "any sender", "error": "an error trigger"}[sender.ID], sender.Name)
		habit := "never retries"
		switch {
		case sender.Ticks:
			habit = "fires again"
		case sender.RetriesErrors:
			habit = "retries until it gets a 2xx"
		case sender.RetriesSilence:
			habit = "retries if it gets no answer"
		}
		options = append(options, option{sender.ID, who + ", which " + habit})
	}
	return options
}

func treatmentOptions() []option {
	return []option{
		{"", "not declared, so it blocks its paths"},
		{string(node.Read), "it only reads"},
		{string(node.Write), "it writes each time it runs"},
		{string(node.IdempotentWrite), "it writes, but a repeat changes nothing"},
		{engine.Pinned, "it always outputs the same items"},
	}
}
