// Package cli is the command line.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"retryproof/internal/lab"
	"retryproof/internal/scenario"
	"retryproof/internal/search"
	"retryproof/internal/workflow"
)

// Main runs `run WORKFLOW [--scenario FILE]` or `scan PATH`, prints JSON, and returns the exit status.
func Main(args []string) int {
	var out any
	var err error
	switch {
	case len(args) > 1 && args[0] == "run":
		out, err = run(args)
	case len(args) > 1 && args[0] == "scan":
		out = scan(args[1])
	default:
		err = fmt.Errorf("usage: retryproof run|scan PATH")
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(out)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 2
	}
	return 0
}

func load(path string) (*workflow.Workflow, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	all, err := workflow.Import(data, workflow.Options{})
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func run(args []string) (any, error) {
	w, err := load(args[1])
	if err != nil {
		return nil, err
	}
	var s *scenario.Scenario
	if i := slices.Index(args, "--scenario"); i > 0 && i+1 < len(args) {
		data, err := os.ReadFile(args[i+1])
		if err != nil {
			return nil, err
		}
		if s, err = scenario.Parse(data); err != nil {
			return nil, err
		}
	}
	return lab.Lab{}.Run(w, s)
}

func scan(path string) any {
	type result struct {
		File      string  `json:"file"`
		ElapsedMs float64 `json:"elapsedMs"`
		*search.Result
	}
	files, _ := filepath.Glob(filepath.Join(path, "*.json"))
	if len(files) == 0 {
		files = []string{path}
	}
	var results []result
	for _, file := range files {
		r, start := result{File: file}, time.Now()
		w, err := load(file)
		if err == nil {
			r.Result, err = lab.Lab{}.Scan(context.Background(), w)
		}
		if err != nil {
			r.Result = search.Refused(search.Rejected, err.Error())
		}
		r.ElapsedMs = time.Since(start).Seconds() * 1000
		results = append(results, r)
	}
	return map[string]any{"results": results}
}
