// Command record plays cases on real n8n. docs/differential.md describes it.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"retryproof/internal/differential"
	"retryproof/internal/differential/compare"
)

func main() {
	simulator := flag.String("compare", "", "compare with the traces of this retryproof `binary`, and write nothing")
	scanner := flag.String("replay", "", "take workflow files, and replay what this retryproof `binary` finds in them")
	flag.Parse()
	if err := run(*simulator, *scanner, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "record:", err)
		os.Exit(1)
	}
}

func run(simulator, scanner string, dirs []string) error {
	if len(dirs) == 0 {
		return errors.New("usage: record [-compare BINARY] FOLDERS, or record -replay BINARY WORKFLOWS")
	}
	if err := differential.Isolate(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if scanner != "" {
		return replay(ctx, scanner, dirs)
	}
	cases, err := differential.ReadCases(dirs...)
	if err != nil {
		return err
	}
	return differential.PlayCases(ctx, cases, func(c differential.Case, observed *differential.Observed) error {
		fmt.Println(c.Dir, "effects:", observed.Effects)
		if observed.PublishRefused != nil {
			fmt.Println("  not published:", observed.PublishRefused.Reason)
		}
		var recording bytes.Buffer
		encoder := json.NewEncoder(&recording)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(observed); err != nil {
			return err
		}
		if simulator != "" {
			return compareWith(ctx, simulator, c.Dir, recording.Bytes())
		}
		return os.WriteFile(filepath.Join(c.Dir, "observed.json"), recording.Bytes(), 0o644)
	})
}

func compareWith(ctx context.Context, simulator, dir string, recording []byte) error {
	scenarioFile := filepath.Join(dir, "case.json")
	scenario, err := os.ReadFile(scenarioFile)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, simulator, "run", filepath.Join(dir, "workflow.json"), "--scenario", scenarioFile, "--format", "json")
	command.Stderr = os.Stderr
	// A scenario that breaks an invariant has a trace all the same.
	simulated, runErr := command.Output()
	differences, err := compare.Traces(scenario, recording, simulated)
	if err != nil {
		return errors.Join(runErr, err)
	}
	var problems []error
	for _, difference := range differences {
		problems = append(problems, errors.New(difference.String()))
	}
	return errors.Join(problems...)
}
