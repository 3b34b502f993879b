package workflow

import (
	"retryproof/internal/value"
	"retryproof/internal/workflow/secret"
)

// FindSecrets returns the JSON paths of the suspected secrets in v, in
// document order. No path shows a secret, even one that sits in a key.
func FindSecrets(v value.Value) []string {
	var s secret.Scanner
	s.Scan(v, "$")
	return s.Paths()
}

// screen refuses or redacts the secrets of a file. One scanner sees all its
// workflows, so that a caller and a callee still agree on a shared secret.
func screen(drafts []draft, redact bool) error {
	var s secret.Scanner
	for _, d := range drafts {
		s.Scan(d.kept, d.path)
	}
	if s.Found() && redact {
		var again secret.Scanner
		for i := range drafts {
			d := &drafts[i]
			d.kept, d.stripped.SecretsRedacted = s.Redact(d.kept)
			again.Scan(d.kept, d.path)
		}
		s = again
	}
	if s.Found() {
		return &SecretError{s.Paths()}
	}
	return nil
}
