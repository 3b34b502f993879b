package evidence

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"retryproof/internal/contract"
	"retryproof/internal/repair"
)

// text is a plain file for a person. Whatever a workflow puts in it stays on one line, and cannot act on a terminal.
type text struct{ bytes.Buffer }

func (t *text) line(format string, args ...any) {
	t.WriteString(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)) + "\n")
}

func (t *text) list(title string, points ...string) {
	if len(points) == 0 {
		return
	}
	if t.Len() > 0 {
		t.line("")
	}
	t.line("%s", title)
	for _, point := range points {
		t.line("  - %s", point)
	}
}

func summary(c *Capsule, r *repair.Repair) []byte {
	var t text
	receipt := c.Receipt
	t.line("RetryProof evidence about %q", receipt.Workflow)
	t.line("")
	t.line("Verdict: %s, after %s.", receipt.Verdict, contract.Count(receipt.Schedules, "schedule"))
	t.line("Read it with %s. Check it with: retryproof verify capsule.zip", LimitsFile)
	var statuses []string
	for _, i := range receipt.Invariants {
		statuses = append(statuses, fmt.Sprintf("%s: %s", i.ID, i.Status))
	}
	t.list("Invariants", statuses...)
	if r == nil {
		return t.Bytes()
	}
	t.list("The repair, in its proposer's words", r.Candidate.Explanation)
	var points []string
	for _, d := range []*Divergence{c.Replay.Divergence, c.Replay.EffectDivergence} {
		if d != nil {
			points = append(points, d.Text)
		}
	}
	t.list("Where the traces, and then their effects, first differ", points...)
	t.list("What behaves differently", r.Changes...)
	for _, unfixed := range r.Unfixed {
		t.list("Not fixed: "+strings.Join(unfixed.Invariants, ", "), unfixed.Reason)
	}
	t.list("Before you publish it", r.Steps...)
	return t.Bytes()
}

func limitations(r Receipt) []byte {
	var t text
	var assumptions []string
	for _, a := range r.Assumptions {
		assumptions = append(assumptions, a.Text)
	}
	t.list("Limitations", r.Limitations...)
	t.list("Assumptions", assumptions...)
	t.list("Residual risks", r.ResidualRisks...)
	return t.Bytes()
}
