package sql

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

//go:generate go run ./premap

//go:embed premapped
var premappedFiles embed.FS

const premappedVersion = 1

type premappedFile struct {
	Version int `json:"version"`
	// Plans is keyed by the statement's text.
	Plans map[string]*plan `json:"plans"`
}

var premappedPlans = sync.OnceValue(func() map[string]*plan {
	var file premappedFile
	encoded, _ := premappedFiles.ReadFile("premapped/plans.json")
	if err := json.Unmarshal(encoded, &file); err != nil || file.Version != premappedVersion {
		panic("sql: premapped/plans.json is stale; run go generate")
	}
	return file.Plans
})

func (d Dialect) premappedPlan(text string) *plan {
	if d != Postgres {
		return nil
	}
	return premappedPlans()[strings.TrimSpace(text)]
}

// Premapped returns the text of premapped/NAME.sql, which runs without the
// parser. It panics if there is no such file.
func Premapped(name string) string {
	text, err := premappedFiles.ReadFile("premapped/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(text))
}

// Premap maps every premapped text and returns the content of plans.json.
func Premap() ([]byte, error) {
	file := premappedFile{premappedVersion, map[string]*plan{}}
	paths, _ := fs.Glob(premappedFiles, "premapped/*.sql")
	for _, path := range paths {
		text := Premapped(strings.TrimSuffix(strings.TrimPrefix(path, "premapped/"), ".sql"))
		p, err := premap(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		file.Plans[text] = p
	}
	encoded, err := json.MarshalIndent(file, "", "\t")
	return append(encoded, '\n'), err
}

// premap refuses a text in which binding a value would differ from writing it in.
func premap(text string) (*plan, error) {
	placeholders := 0
	for _, t := range Postgres.tokenize(text) {
		if t.kind == tokenWord && placeholderPattern().FindString(t.text) == t.text {
			placeholders++
		}
	}
	if placeholders != len(placeholderPattern().FindAllString(text, -1)) {
		return nil, fmt.Errorf("a placeholder stands inside a string, a name or a comment")
	}
	return Postgres.mapText(text)
}
