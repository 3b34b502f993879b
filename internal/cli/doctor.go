package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"retryproof/examples"
	"retryproof/internal/assist"
	"retryproof/internal/contract"
	"retryproof/internal/lab"
	"retryproof/internal/propose"
	"retryproof/internal/repair"
	"retryproof/internal/report"
	"retryproof/internal/workflow"
)

func init() { register(doctorCommand) }

// statusUnwell is the exit status when a boundary that is set up does not work.
const statusUnwell = 3

// checkup is what doctor says of one boundary. It holds no prompt, no answer and no secret.
type checkup struct {
	Boundary string `json:"boundary"`
	// Status is "ok", "failed", or "off" for a boundary that is not set up.
	Status string          `json:"status"`
	Reason string          `json:"reason,omitempty"`
	Source contract.Source `json:"source,omitzero"`
	Counts map[string]int  `json:"counts,omitempty"`
}

func doctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the connections to the live models",
		Long: `Sends the bundled refund workflow through each live boundary that is set up: the
analyst, Codex on this machine, and the worker. Each is a paid call. It prints
only who answered and counts, and exits with 3 if one that is set up fails.`,
		Example: "  OPENAI_API_KEY=... retryproof doctor",
		Args:    cobra.NoArgs,
	}
	var format string
	addChoice(cmd, &format, "format", "how to print the result", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checkups, err := examine(cmd.Context())
		if err != nil {
			return err
		}
		if slices.ContainsFunc(checkups, func(c checkup) bool { return c.Status == "failed" }) {
			a.status = statusUnwell
		}
		if format == "json" {
			return report.WriteJSON(a.stdout, map[string]any{"version": report.Version, "boundaries": checkups})
		}
		page := a.page()
		for _, c := range checkups {
			page.Line(report.Plain, "%-8s %-7s %s", c.Boundary, c.Status, c.details())
		}
		return page.Flush()
	}
	return cmd
}

func (c checkup) details() string {
	if c.Status != "ok" {
		return c.Reason
	}
	words := []string{c.Source.Mode, c.Source.Model}
	for _, name := range slices.Sorted(maps.Keys(c.Counts)) {
		words = append(words, fmt.Sprintf("%s=%d", name, c.Counts[name]))
	}
	return strings.Join(words, " ")
}

func examine(ctx context.Context) ([]checkup, error) {
	config, err := assist.FromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	all, err := workflow.Import([]byte(examples.RefundWorkflow), workflow.Options{})
	if err != nil {
		return nil, err
	}
	local := config
	local.WorkerURL = ""
	checkups := []checkup{
		{Boundary: "analyst", Status: "off", Reason: "OPENAI_API_KEY is not set"},
		{Boundary: "codex", Status: "off", Reason: "CODEX_ALLOW_LOCAL_LIVE is not true"},
		{Boundary: "worker", Status: "off", Reason: "RETRYPROOF_WORKER_URL is not set"},
	}
	if config.APIKey != "" {
		checkups[0].record(examineAnalyst(ctx, config, all[0]))
	}
	if config.AllowLocalCodex {
		checkups[1].record(examineRepair(ctx, local, all[0]))
	}
	if config.WorkerURL != "" {
		checkups[2].record(examineRepair(ctx, config, all[0]))
	}
	return checkups, ctx.Err()
}

func (c *checkup) record(source contract.Source, counts map[string]int, err error) {
	c.Status, c.Reason, c.Source, c.Counts = "ok", "", source, counts
	if refused, ok := errors.AsType[*repair.Refusal](err); ok {
		// A refusal's reason may quote the patch.
		c.Status, c.Reason = "failed", "the model answered, and the validator refused its patch: "+string(refused.Code)
	} else if err != nil {
		c.Status, c.Reason = "failed", err.Error()
	}
}

func examineAnalyst(ctx context.Context, config assist.Config, w *workflow.Workflow) (source contract.Source, counts map[string]int, err error) {
	c, _, _, err := lab.Lab{}.ProposeIn(ctx, assist.Assistant{Config: config}, contract.Live, w, propose.Options{})
	if err != nil {
		return source, nil, err
	}
	return c.Source, map[string]int{"effects": len(c.Effects), "invariants": len(c.Invariants), "paths": len(c.Paths)}, nil
}

func examineRepair(ctx context.Context, config assist.Config, w *workflow.Workflow) (source contract.Source, counts map[string]int, err error) {
	c, _, err := lab.Lab{}.Propose(ctx, w, propose.Options{})
	if err != nil {
		return source, nil, err
	}
	c.Approve(examples.RefundApproval())
	found, _, err := lab.Lab{}.RepairIn(ctx, assist.Assistant{Config: config}, contract.Live, w, c, repair.Options{})
	if err != nil {
		return source, nil, err
	}
	if found.Candidate.Source.Mode != contract.Live {
		return source, nil, errors.New("the worker is down, so live repairs come from the rules")
	}
	return found.Candidate.Source, map[string]int{"operations": len(found.Candidate.Patch), "fixes": len(found.Candidate.Fixes), "schedules": found.After.Schedules}, nil
}
