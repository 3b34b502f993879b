// Command golden measures drafts against labelled workflows: precision and recall
// on effects, and the share of right keys. It measures the rules and, if
// OPENAI_API_KEY is set, the model, at one paid call for each workflow.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"retryproof/internal/assist"
	"retryproof/internal/contract"
	"retryproof/internal/lab"
)

func main() {
	config, err := assist.FromEnv(os.Getenv)
	if err == nil {
		err = run(context.Background(), config, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "golden:", err)
		os.Exit(1)
	}
}

// run fails if the rules miss their targets.
func run(ctx context.Context, config assist.Config, out io.Writer) error {
	rules, err := measure(ctx, config, contract.Rules)
	if err != nil {
		return err
	}
	rules.print(out, "rules")
	if config.AnalystReady() != nil {
		fmt.Fprintln(out, "model: not measured, as OPENAI_API_KEY is not set")
	} else if model, err := measure(ctx, config, contract.Live); err != nil {
		return err
	} else {
		model.print(out, config.AnalysisModel)
	}
	if rules.precision() < 95 || rules.recall() < 95 || rules.keyShare() < 90 {
		return errors.New("the rules must reach 95% precision, 95% recall and 90% right keys")
	}
	return nil
}

type score struct {
	cases, rightKeys int
	// right counts the effects that are both drafted and labelled.
	drafted, labelled, right int
	misses                   []string
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(1, whole)) }

func (s *score) precision() float64 { return percent(s.right, s.drafted) }
func (s *score) recall() float64    { return percent(s.right, s.labelled) }
func (s *score) keyShare() float64  { return percent(s.rightKeys, s.cases) }

func (s *score) print(out io.Writer, who string) {
	fmt.Fprintf(out, "%s: precision %.1f%% (%d/%d), recall %.1f%% (%d/%d), right keys %.1f%% (%d/%d)\n",
		who, s.precision(), s.right, s.drafted, s.recall(), s.right, s.labelled, s.keyShare(), s.rightKeys, s.cases)
	for _, miss := range s.misses {
		fmt.Fprintln(out, "  "+miss)
	}
}

// measure counts a rejected answer as a draft with nothing in it.
func measure(ctx context.Context, config assist.Config, mode string) (*score, error) {
	cases, err := readCases()
	if err != nil {
		return nil, err
	}
	s := &score{}
	for _, c := range cases {
		w, supplied, err := c.build()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		draft, _, _, err := lab.Lab{}.ProposeIn(ctx, assist.Assistant{Config: config}, mode, w, supplied)
		if _, rejected := errors.AsType[*assist.RejectedError](err); rejected {
			draft, s.misses = contract.New(c.Name), append(s.misses, c.Name+": "+err.Error())
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		s.add(c, draft)
	}
	return s, nil
}

func (s *score) add(c labelled, draft *contract.Contract) {
	var effects []string
	for _, effect := range draft.Effects {
		if effect.Role != contract.Guard {
			effects = append(effects, effect.Node)
		}
	}
	right := len(slices.DeleteFunc(slices.Clone(effects), func(name string) bool { return !slices.Contains(c.Effects, name) }))
	s.cases, s.drafted, s.labelled, s.right = s.cases+1, s.drafted+len(effects), s.labelled+len(c.Effects), s.right+right
	if right != len(effects) || right != len(c.Effects) {
		s.misses = append(s.misses, fmt.Sprintf("%s: the effects are %q, not %q", c.Name, c.Effects, effects))
	}
	keys := keysOf(draft)
	if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(c.Key, key) }) {
		s.rightKeys++
	} else {
		s.misses = append(s.misses, fmt.Sprintf("%s: the key is %s, not %q", c.Name, strings.Join(c.Key, " or "), keys))
	}
}

// keysOf returns each path's key, as the labels write it.
func keysOf(draft *contract.Contract) (keys []string) {
	for _, path := range draft.Paths {
		switch {
		case len(path.Key) == 0:
			keys = append(keys, "none")
		case path.Events[0].Lookup(path.Key[0]).IsObject():
			keys = append(keys, "digest")
		default:
			keys = append(keys, strings.Join(path.Key, "+"))
		}
	}
	return keys
}
