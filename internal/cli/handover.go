package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"retryproof/internal/contract"
	"retryproof/internal/evidence"
	"retryproof/internal/repair"
	"retryproof/internal/report"
	"retryproof/internal/workflow"
)

// The files of a repair.
const (
	capsuleName    = "capsule.zip"
	patchName      = "patch.json"
	regressionName = "regression.json"
	setupName      = "setup.sql"
	workflowName   = "workflow.json"
	contractName   = "workflow" + contractSuffix
)

// repairNames lists them in the order of writing. The contract is last, so that check accepts only a whole repair.
func repairNames() []string {
	return []string{capsuleName, patchName, regressionName, setupName, workflowName, contractName}
}

// addFolder adds -o.
func addFolder(cmd *cobra.Command, folder *string, usage string) {
	cmd.Flags().StringVarP(folder, "output", "o", "", usage)
	cobra.CheckErr(cmd.MarkFlagDirname("output"))
}

// handover is a validated repair, with all that is written once it is approved.
type handover struct {
	*repair.Repair
	source  *subject
	capsule *evidence.Capsule
	// export is the user's own workflow, patched, and patched is what import makes of it.
	export  []byte
	patched *workflow.Workflow
}

func newHandover(s *subject, c *contract.Contract, r *repair.Repair) (h *handover, err error) {
	h = &handover{Repair: r, source: s}
	if h.export, err = repair.PatchExport(s.data, s.workflow.Pointer, r.Candidate.Patch); err != nil {
		return nil, err
	}
	imported, err := s.in.importFile(h.export)
	if err != nil {
		return nil, err
	}
	// The search saw the sanitized workflow, and the user gets their own.
	if h.patched = imported[0]; h.patched.Hash != r.Workflow.Hash {
		return nil, errors.New("the patch does not give the same workflow on your export as on its sanitized form; move its secrets into n8n credentials, and try again")
	}
	h.capsule, err = s.lab.SealRepair(s.workflow, c, r)
	return h, err
}

// show writes all that a person needs in order to approve the repair.
func (h *handover) show(page *report.Page) {
	page.Line(report.Bold, "A repair for %s: %s", h.source.file, h.Candidate.Strategy)
	if by := h.Candidate.Source; by.Mode != contract.Rules {
		page.Line(report.Yellow, "The model %s proposed it (%s). The validator judged it like any other patch.", by.Model, by.Mode)
	}
	for line := range strings.Lines(h.Candidate.Explanation) {
		page.Line(report.Plain, "%s", strings.TrimSpace(line))
	}
	page.Gap()
	styles := map[byte]report.Style{'+': report.Green, '-': report.Red, '~': report.Yellow}
	for line := range strings.Lines(h.Diff) {
		page.Line(styles[line[0]], "%s", strings.TrimRight(line, "\n"))
	}
	page.List("It fixes", h.sentences(h.Candidate.Fixes))
	page.List("The schedule that broke it, played again", h.divergences())
	page.List("What behaves differently", h.Changes)
	for _, unfixed := range h.Unfixed {
		page.List("It cannot fix these. "+unfixed.Reason, h.sentences(unfixed.Invariants))
	}
	for _, choice := range h.Choices {
		page.List("Your choice: "+choice.Question, []string{"This repair: " + choice.Taken, "Otherwise: " + choice.Other})
	}
	var assumptions []string
	for _, a := range h.Candidate.Manifest.Assumptions {
		assumptions = append(assumptions, a.Text)
	}
	page.List("It assumes", assumptions)
	page.List("Before you publish it", h.Steps)
}

func (h *handover) sentences(invariantIDs []string) (sentences []string) {
	for _, i := range h.Contract.Invariants {
		if slices.Contains(invariantIDs, i.ID) {
			sentences = append(sentences, h.Contract.Sentence(i))
		}
	}
	return sentences
}

func (h *handover) divergences() (points []string) {
	if d := h.capsule.Replay.Divergence; d != nil {
		points = append(points, "The traces part here. "+d.Text)
	}
	if d := h.capsule.Replay.EffectDivergence; d != nil {
		points = append(points, "The effects part here. "+d.Text)
	}
	return points
}

// checkFolder refuses a folder in which a repair would replace an input, or anything but an earlier repair.
func checkFolder(folder string, inputs ...string) error {
	if info, err := os.Stat(folder); folder == "" || folder == standardStream || err == nil && !info.IsDir() {
		return fmt.Errorf("-o takes a folder, and %q is none", folder)
	}
	for _, name := range repairNames() {
		path := filepath.Join(folder, name)
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, path) }) {
			return fmt.Errorf("the repair would overwrite %s, which it reads; name another folder with -o", path)
		}
	}
	for _, name := range repairNames() {
		if path := filepath.Join(folder, name); name != capsuleName && exists(path) && !holdsRepair(folder) {
			return fmt.Errorf("%s exists, and is no part of an earlier repair; name another folder with -o", path)
		}
	}
	return nil
}

func holdsRepair(folder string) bool {
	return exists(filepath.Join(folder, capsuleName)) && exists(filepath.Join(folder, patchName))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// write approves the repaired contract and writes the files. It returns their paths.
func (h *handover) write(folder string, approvedAt time.Time) ([]string, error) {
	h.Contract.Approve(approvedAt)
	plan, err := contract.Marshal(h.Contract)
	if err != nil {
		return nil, err
	}
	sealed := h.capsule.Files
	files := map[string][]byte{
		capsuleName: h.capsule.Zip(), patchName: sealed[evidence.PatchFile], regressionName: sealed[evidence.ScenarioFile],
		setupName: sealed[evidence.SetupFile], workflowName: h.export, contractName: plan,
	}
	written, err := replaceRepair(folder, files)
	return written, fileError("write to", folder, err)
}

// replaceRepair writes all files aside before it moves any, so a full disk leaves an earlier repair whole.
// A file that is nil is removed, as it would belong to that earlier repair.
func replaceRepair(folder string, files map[string][]byte) (written []string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	aside, err := os.MkdirTemp(folder, ".retryproof-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(aside)
	for name, data := range files {
		if err := replaceFile(filepath.Join(aside, name), data); err != nil {
			return nil, err
		}
	}
	for _, name := range repairNames() {
		path := filepath.Join(folder, name)
		if files[name] != nil {
			written, err = append(written, path), os.Rename(filepath.Join(aside, name), path)
		} else if exists(path) {
			err = os.Remove(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return written, nil
}

// result returns the patched workflow's, as a check of the written file would give it.
func (h *handover) result(folder string) *report.Result {
	s, in := *h.source, *h.source.in
	in.contract = ""
	s.file, s.workflow, s.position, s.in = filepath.Join(folder, workflowName), h.patched, 0, &in
	// The workflows that it follows in the source's own file are in another file now.
	s.library = &library{files: map[*workflow.Workflow]string{}}
	for _, w := range s.lab.Others {
		s.library.files[w] = cmp.Or(h.source.library.files[w], h.source.file)
	}
	found := *h.After
	found.Findings = slices.Clone(found.Findings)
	for i, f := range found.Findings {
		if n := h.patched.Node(f.CauseNode); n != nil {
			found.Findings[i].Line = n.Line
		}
	}
	r := s.result(h.Contract, &found)
	r.ContractFile = filepath.Join(folder, contractName)
	return r
}
