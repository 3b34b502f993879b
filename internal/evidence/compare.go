package evidence

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"retryproof/internal/value"
	"retryproof/internal/version"
	"retryproof/internal/workflow"
)

// shownDifferences is how many are named for one file.
const shownDifferences = 3

// compare holds a capsule to the one that its inputs give. From this engine, every
// byte must agree. Another engine words and counts things its own way, so only the substance must.
func (v *Verification) compare(claimed, fresh *Capsule) {
	foreign := claimed.Receipt.Engine != version.Number
	both := maps.Clone(fresh.Files)
	maps.Copy(both, claimed.Files)
	var excused []string
	for _, path := range slices.Sorted(maps.Keys(both)) {
		got, present := claimed.Files[path]
		want, expected := fresh.Files[path]
		switch {
		case !present:
			v.Problems = append(v.Problems, Problem{MissingFile, path, "is missing, and so is its line in the manifest"})
		case !expected:
			v.Problems = append(v.Problems, Problem{AddedFile, path, "was added, with a line in the manifest: the inputs give no such file"})
		case bytes.Equal(got, want) || path == ManifestFile:
		case foreign && value.Equal(substance(path, got), substance(path, want)):
			excused = append(excused, path)
		default:
			v.Problems = append(v.Problems, Problem{NotReproduced, path, describe(path, got, want)})
		}
	}
	if len(v.Problems) == 0 {
		v.Problems = append(v.Problems, claimed.bindings()...)
	}
	if len(v.Problems) > 0 {
		return
	}
	if fresh.Replay != nil {
		v.Checked = append(v.Checked, "The patched workflow is the source plus the patch, and the validator accepts the patch.")
	}
	if len(excused) == 0 {
		v.Checked = append(v.Checked, "A fresh search gives the same verdict, traces and receipt, byte for byte.")
		return
	}
	v.Checked = append(v.Checked, "A fresh search gives the same verdict, the same status for each invariant, and the same effects in each trace.")
	v.Notes = append(v.Notes, fmt.Sprintf("The capsule names RetryProof %.40q, and this is %s. Nothing else could be compared in these files, which differ: %s.",
		claimed.Receipt.Engine, version.Number, strings.Join(excused, ", ")))
}

// bindings checks that the manifest and the receipt's digests are those of the capsule's own files.
func (c *Capsule) bindings() (problems []Problem) {
	b := &sealer{Capsule: &Capsule{Files: maps.Clone(c.Files)}}
	delete(b.Files, ManifestFile)
	manifest := newManifest(b.Files)
	delete(b.Files, ReceiptFile)
	bound := c.Receipt.ContentHash == digest(b.canonical(newManifest(b.Files)))
	if trace, played := c.Files[TraceFile]; played {
		bound = bound && c.Receipt.TraceHash == digest(trace)
	}
	if r := c.Receipt.Repair; r != nil {
		bound = bound && r.TraceHash == digest(c.Files[PatchedTraceFile])
	}
	if !bound {
		problems = append(problems, Problem{NotReproduced, ReceiptFile, "holds digests that are not those of the capsule's files"})
	}
	if b.addJSON(ManifestFile, manifest) != digest(c.Files[ManifestFile]) {
		problems = append(problems, Problem{ChangedFile, ManifestFile, "was changed: it is not the sorted list of the files, and nothing else"})
	}
	return problems
}

// substance returns what any engine must agree on in a file.
func substance(path string, data []byte) value.Value {
	v, _ := workflow.ParseJSON(data) // What is not JSON has no members, so it agrees with nothing that has.
	statuses := func() value.Value {
		var list []value.Value
		for _, i := range v.Get("invariants").Elems() {
			list = append(list, pick(i, "id", "status"))
		}
		return value.Array(list...)
	}
	switch path {
	case ReceiptFile:
		return pick(v, "version", "workflow", "sourceHash", "followed", "planHash", "approvedAt", "contractProposedBy", "verdict", "seed", "bounds", "faults").
			With("invariants", statuses()).With("repair", pick(v.Get("repair"), "proposedBy", "fixes", "verdictBefore", "patchHash", "workflowHash"))
	case ResultFile, PatchedResultFile:
		return pick(v, "verdict").With("invariants", statuses())
	case TraceFile, PatchedTraceFile:
		return pick(v, "ledger")
	case SummaryFile, LimitsFile, DiffFile, SetupFile, ReplayFile, ScenarioFile, ContractFile, PatchedContractFile:
		// The receipt's plan hash stands for the contract, whose comments are the engine's.
		return value.Null
	}
	return v
}

func pick(object value.Value, keys ...string) value.Value {
	var kept value.Builder
	for _, key := range keys {
		kept.Set(key, object.Get(key).Or(value.Null))
	}
	return kept.Value()
}

func describe(path string, got, want []byte) string {
	text := "is not what the capsule's inputs give"
	if path == PatchedFile {
		text = "is not the source plus the patch"
	}
	a, errA := workflow.ParseJSON(got)
	b, errB := workflow.ParseJSON(want)
	if errA != nil || errB != nil {
		return text
	}
	// Any changed file changes the receipt's digest of them all, which would hide the news.
	found := differences(nil, "$", a.Without("contentHash"), b.Without("contentHash"))
	if i := slices.IndexFunc(found, func(d string) bool { return strings.HasPrefix(d, "$.verdict ") }); i > 0 {
		found[0], found[i] = found[i], found[0]
	}
	if len(found) == 0 {
		return text
	}
	return text + ": " + strings.Join(found[:min(shownDifferences, len(found))], "; ")
}

// differences appends where two values differ. It visits only the members that are expected, so no key of a stranger's is shown.
func differences(found []string, path string, got, want value.Value) []string {
	const most = 200
	switch {
	case len(found) >= most || value.Equal(got, want):
		return found
	case got.IsArray() && want.IsArray() && got.Len() != want.Len():
		return append(found, fmt.Sprintf("%s has a length of %d, not %d", path, got.Len(), want.Len()))
	case got.IsArray() && want.IsArray():
		for i, elem := range want.Elems() {
			found = differences(found, fmt.Sprintf("%s[%d]", path, i), got.At(i), elem)
		}
	case got.IsObject() && want.IsObject():
		for key, member := range want.Members() {
			found = differences(found, path+"."+key, got.Get(key), member)
		}
		if got.Len() > want.Len() {
			found = append(found, path+" has more fields")
		}
	case isBrief(got) && isBrief(want):
		found = append(found, fmt.Sprintf("%s is %s, not %s", path, got.JSON(), want.JSON()))
	default:
		found = append(found, path+" differs")
	}
	return found
}

// isBrief reports whether a value is too short to be a secret, or to clutter a message.
func isBrief(v value.Value) bool { return v.Defined() && len(v.JSON()) <= len(`"inconclusive"`) }
