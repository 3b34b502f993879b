package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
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

func acceptanceField(effect int, oracle contract.Oracle) string {
	return name("effect", effect, oracle, "accepted")
}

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
