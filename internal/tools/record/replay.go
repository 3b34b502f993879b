package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"retryproof/internal/differential"
	"retryproof/internal/differential/compare"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// replay plays every finding of the workflows on n8n, and fails if any has other effects there.
func replay(ctx context.Context, binary string, files []string) error {
	var cases []differential.Case
	for _, file := range files {
		found, err := findings(ctx, binary, file)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		cases = append(cases, found...)
	}
	if len(cases) == 0 {
		return errors.New("there is no finding to replay")
	}
	same := 0
	err := differential.PlayCases(ctx, cases, func(c differential.Case, observed *differential.Observed) error {
		err := judge(c, observed)
		if err == nil {
			same++
		}
		return err
	})
	fmt.Printf("%d of %d findings have the same effects on n8n\n", same, len(cases))
	return err
}

// judge prints how a recording differs from the simulator's trace, and fails if the effects do.
func judge(c differential.Case, observed *differential.Observed) error {
	if observed.PublishRefused != nil {
		return errors.New("not published: " + observed.PublishRefused.Reason)
	}
	recording, err := json.Marshal(observed)
	if err != nil {
		return err
	}
	details, err := compare.Traces(fmt.Appendf(nil, `{"mode": %q}`, c.Scenario.Mode), recording, c.Simulated.AppendJSON(nil))
	difference, differs := compare.Effects(value.MustParse(string(recording)), c.Simulated)
	verdict := "same effects"
	if differs {
		verdict, err = "OTHER EFFECTS", errors.New(difference.String())
	}
	fmt.Printf("%s: %s\n", c.Dir, verdict)
	for _, detail := range details {
		fmt.Println("note on", detail)
	}
	return err
}

func findings(ctx context.Context, binary, file string) (cases []differential.Case, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	export, notJSON := workflow.ParseJSON(data)
	scan, err := ask(ctx, binary, value.Undefined, "scan", file)
	if err := errors.Join(notJSON, err); err != nil {
		return nil, err
	}
	for i, finding := range scan.Get("results").At(0).Get("findings").Elems() {
		name, scenario := fmt.Sprintf("%s finding %d", file, i+1), finding.Get("scenario")
		trace, err := ask(ctx, binary, scenario, "run", file, "--scenario", "-")
		if err != nil {
			return nil, err
		}
		if c, err := differential.FromFinding(name, export, scenario, trace); err != nil {
			fmt.Printf("%s: skipped: %v\n", name, err)
		} else {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

// ask runs retryproof and returns its JSON, which it prints whatever the verdict's exit status.
func ask(ctx context.Context, binary string, input value.Value, arguments ...string) (value.Value, error) {
	command := exec.CommandContext(ctx, binary, append(arguments, "--format", "json")...)
	command.Stdin, command.Stderr = bytes.NewReader(input.AppendJSON(nil)), os.Stderr
	printed, runErr := command.Output()
	answer, err := value.Parse(printed)
	if err != nil {
		return answer, errors.Join(runErr, err)
	}
	return answer, nil
}
