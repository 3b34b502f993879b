package differential

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"retryproof/internal/value"
)

// Case is a folder that holds a workflow.json and a case.json.
type Case struct {
	// Dir is the folder, or else names the finding.
	Dir      string
	Workflow value.Value
	Scenario Scenario
	// Simulated is the simulator's trace, for a case that was made from a finding.
	Simulated value.Value
}

// ReadCases reads the cases in the given folders.
func ReadCases(dirs ...string) ([]Case, error) {
	cases := make([]Case, len(dirs))
	for i, dir := range dirs {
		c := &cases[i]
		c.Dir = dir
		if err := errors.Join(readJSON(dir, "workflow.json", &c.Workflow), readJSON(dir, "case.json", &c.Scenario)); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

func readJSON(dir, name string, into any) error {
	file := filepath.Join(dir, name)
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// PlayCases plays all cases in one n8n and hands each recording to use. A case
// that fails does not keep the others from being played.
func PlayCases(ctx context.Context, cases []Case, use func(Case, *Observed) error) error {
	exports := make([]value.Value, len(cases))
	for i, c := range cases {
		exports[i] = c.Workflow
	}
	lab, workflows, err := Start(ctx, exports...)
	if err != nil {
		return err
	}
	var problems []error
	for i := 0; i < len(cases) && ctx.Err() == nil; i++ {
		observed, err := lab.Play(ctx, workflows[i], cases[i].Scenario)
		if err == nil {
			err = use(cases[i], observed)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", cases[i].Dir, err))
		}
	}
	return errors.Join(append(problems, ctx.Err(), lab.Close())...)
}
