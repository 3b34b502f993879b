// Command generate writes gitleaks.tsv, the token shapes among gitleaks' rules.
// Linking gitleaks itself would cost more at start than a whole scan does.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"retryproof/internal/value"
)

const module = "github.com/zricethezav/gitleaks/v8@v8.30.1"

type rule struct {
	ID       string
	Regex    string
	Path     string
	Entropy  float64
	Keywords []string
}

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	answer, err := exec.Command("go", "mod", "download", "-json", module).Output()
	if err != nil {
		return fmt.Errorf("download %s: %w", module, err)
	}
	dir := value.MustParse(string(answer)).Get("Dir").Str()
	license, err := os.ReadFile(filepath.Join(dir, "LICENSE"))
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, "config", "gitleaks.toml"))
	if err != nil {
		return err
	}
	var config struct{ Rules []rule }
	if err := toml.Unmarshal(text, &config); err != nil {
		return err
	}
	table := fmt.Appendf(nil, "# Code generated from %s by go generate. DO NOT EDIT.\n#\n", module)
	for line := range strings.Lines(string(license)) {
		table = fmt.Appendln(table, strings.TrimSpace("# "+line))
	}
	for _, r := range config.Rules {
		if r.isTokenShape() {
			table = fmt.Appendf(table, "%s\t%s\t%g\t%s\n", r.ID, strings.Join(r.Keywords, ","), r.Entropy, r.Regex)
		}
	}
	return os.WriteFile("gitleaks.tsv", table, 0o644)
}

// isTokenShape leaves out the rules for kinds of file, for public keys, and for
// what package secret finds by its own means. That includes every rule that
// needs a name before the value: those also match ids, such as an Airtable base's.
func (r rule) isTokenShape() bool {
	switch r.ID {
	case "curl-auth-header", "curl-auth-user", "private-key", "slack-webhook-url", "microsoft-teams-webhook",
		"sidekiq-sensitive-url", "flutterwave-public-key", "jwt-base64", "airtable-personnal-access-token":
		return false
	}
	return r.Path == "" && !strings.Contains(r.Regex, `[\w.-]{0,50}?`)
}
