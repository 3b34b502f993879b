package sandbox

import (
	"slices"
	"testing"
)

func acquire(t *testing.T) *Process {
	t.Helper()
	p, err := Acquire()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Release)
	return p
}

func TestWorkerEndsWhenItsParentLetsGo(t *testing.T) {
	p := acquire(t)
	defer p.stop()
	if err := p.to.Close(); err != nil {
		t.Fatal(err)
	}
	if err := p.command.Wait(); err != nil {
		t.Errorf("the worker ended with %v", err)
	}
}

func TestWorkerIsReusedWithoutItsPrograms(t *testing.T) {
	var pids []int
	for _, source := range []string{`return "a"`, `return "b"`} {
		p, err := Acquire()
		if err != nil {
			t.Fatal(err)
		}
		outcome, err := p.Run(&Program{Mode: "text", Source: source}, Steps, nil, nil)
		if want := `{"value":` + source[len("return "):] + `}`; err != nil || outcome.Text != want {
			t.Errorf("got %+v, %v; want %s", outcome, err, want)
		}
		pids = append(pids, p.command.Process.Pid)
		p.Release()
	}
	if pids[0] != pids[1] {
		t.Errorf("two processes served: %v", pids)
	}
}

func TestStepBudgetStopsAtTheSamePoint(t *testing.T) {
	program := &Program{Mode: "value", Source: `for (let i = 0; ; i++) $item(i).$json`}
	var reads [][]string
	for range 3 {
		outcome, err := acquire(t).Run(program, 5*stepsPerPoll, nil, func(string) string { return `{"value":{"json":1}}` })
		if err != nil || outcome.Status != OutOfSteps || len(outcome.Reads) == 0 {
			t.Fatalf("got %s after %d reads, %v", outcome.Status, len(outcome.Reads), err)
		}
		reads = append(reads, outcome.Reads)
	}
	// The first worker may have loaded its libraries before; the later ones are new.
	if !slices.Equal(reads[1], reads[2]) {
		t.Errorf("stopped after %d reads, then after %d", len(reads[1]), len(reads[2]))
	}
}
