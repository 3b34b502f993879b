package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"retryproof/internal/value"
	"retryproof/internal/version"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// object is a JSON object. Its members are written in order of name.
type object = map[string]any

// SARIF writes the report as SARIF 2.1.0, for code scanning.
func SARIF(w io.Writer, r *Report) error {
	var ids []string
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, result := range r.Results {
		for _, a := range r.Threshold.alerts(result) {
			if !slices.Contains(ids, a.rule) {
				ids, rules = append(ids, a.rule), append(rules, a.sarifRule())
			}
			results = append(results, a.sarifResult(result, slices.Index(ids, a.rule)))
		}
		if result.green() {
			notifications = append(notifications, sarifNotification(result.Name()+": "+strings.Join(result.smallPrint(), " ")))
		}
	}
	for _, note := range r.Notes {
		notifications = append(notifications, sarifNotification(note.File+": "+note.Text))
	}
	return WriteJSON(w, object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool":        object{"driver": object{"name": "RetryProof", "semanticVersion": version.Number, "rules": rules}},
		"invocations": []object{{"executionSuccessful": true, "exitCode": r.Status(), "toolExecutionNotifications": notifications}},
		"results":     results,
	}}})
}

func (a alert) sarifRule() object {
	name := strings.ReplaceAll(a.rule, "-", " ")
	help := sarifMessage(a.help)
	return object{"id": a.rule, "shortDescription": sarifMessage("Retry safety: " + name), "fullDescription": help, "help": help}
}

func (a alert) sarifResult(r *Result, ruleIndex int) object {
	uri := url.URL{Path: r.path()}
	if filepath.IsAbs(r.File) {
		uri.Scheme = "file"
	}
	// The fingerprint leaves the line out, so that an alert outlives edits elsewhere in the file.
	identity := []value.Value{value.String(r.path()), value.String(r.Workflow), value.String(a.rule)}
	properties := object{"advisory": r.Advisory}
	result := object{
		"ruleId": a.rule, "ruleIndex": ruleIndex, "level": a.level, "message": sarifMessage(a.text()), "properties": properties,
		"locations": []object{{"physicalLocation": object{"artifactLocation": object{"uri": uri.String()}, "region": object{"startLine": a.line}}}},
	}
	if f := a.finding; f != nil {
		identity = append(identity, value.String(f.CauseNode))
		properties["harm"], properties["likelihood"], properties["oracleType"] = f.Harm, f.Likelihood, f.Oracle
		if f.Accepted != "" {
			result["suppressions"] = []object{{"kind": "external", "status": "accepted", "justification": Clean(f.Accepted)}}
		}
	}
	result["partialFingerprints"] = object{"rootCause/v1": value.Array(identity...).Digest()}
	return result
}

func sarifNotification(text string) object {
	return object{"level": levelNote, "message": sarifMessage(Clean(text))}
}

// sarifMessage escapes what SARIF would take for a link or a placeholder.
func sarifMessage(text string) object {
	return object{"text": strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(text)}
}
