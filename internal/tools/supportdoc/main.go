// Command supportdoc writes docs/support.md from the registered models, the
// catalog and the lists in internal/node/differences.
package main

//go:generate go run . ../../..

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	_ "retryproof/internal/engine" // It imports every model.
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

//go:embed support.md.tmpl
var pageText string

// page is what the template shows.
type page struct {
	// Modelled lists the types with a model of their own, by kind.
	Modelled map[string][]string
	// Missing lists the built-in types that call nobody and have no model.
	Missing     []string
	Apps        []app
	Operations  int
	Differences []area
}

type app struct {
	Name                      string
	Reads, Idempotent, Writes int
	Harms                     []string
}

type area struct{ Title, Bullets string }

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "supportdoc:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: supportdoc REPOSITORY")
	}
	var text strings.Builder
	if err := render(&text, os.DirFS(filepath.Join(args[0], "internal/node/differences"))); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(args[0], "docs/support.md"), []byte(text.String()), 0o644)
}

func render(out io.Writer, differences fs.FS) (err error) {
	p := page{Modelled: map[string][]string{}}
	registered := slices.Sorted(slices.Values(node.Registered()))
	for _, nodeType := range registered {
		kind := string(kindOf(nodeType))
		p.Modelled[kind] = append(p.Modelled[kind], shortName(nodeType))
	}
	for _, nodeType := range catalog.Types() {
		operations := catalog.Operations(nodeType)
		switch {
		case slices.Contains(registered, nodeType):
		case operations[0].Logic, nodeType == node.LangChain+"code":
			p.Missing = append(p.Missing, shortName(nodeType))
		default:
			p.Apps = append(p.Apps, summarize(nodeType, operations))
			p.Operations += len(operations)
		}
	}
	if p.Differences, err = readAreas(differences); err != nil {
		return err
	}
	names := func(list []string) string { return "`" + strings.Join(list, "`, `") + "`" }
	return template.Must(template.New("").Funcs(template.FuncMap{"names": names, "join": strings.Join}).Parse(pageText)).Execute(out, p)
}

// kindOf asks a model what it is. With its parameters at their defaults a store
// node may be a plain call, and a logic node may be unsupported.
func kindOf(nodeType string) node.Kind {
	kindWith := func(version float64, parameters value.Value) node.Kind {
		n := &workflow.Node{Name: "Node", Type: nodeType, Version: version, Parameters: parameters}
		model, _ := node.Build(workflow.New("", workflow.Settings{}, []*workflow.Node{n}, nil), n)
		return model.Kind
	}
	for _, op := range catalog.Operations(nodeType) {
		parameters := value.Object(value.M("resource", value.String(op.Resource)), value.M("operation", value.String(op.Name)))
		if kindWith(op.Version, parameters) == node.KindStore {
			return node.KindStore
		}
	}
	return cmp.Or(kindWith(1, value.EmptyObject), node.KindLogic)
}

func shortName(nodeType string) string {
	return strings.TrimPrefix(strings.TrimPrefix(nodeType, node.Base), "@n8n/n8n-nodes-")
}

func summarize(nodeType string, operations []catalog.Operation) app {
	a := app{Name: shortName(nodeType)}
	for _, op := range operations {
		switch op.Access {
		case node.Read:
			a.Reads++
		case node.IdempotentWrite:
			a.Idempotent++
		default:
			a.Writes++
		}
	}
	for _, harm := range []node.Harm{node.Money, node.Message, node.Record, node.PaidJob} {
		if slices.ContainsFunc(operations, func(op catalog.Operation) bool { return op.Harm == harm }) {
			a.Harms = append(a.Harms, strings.ReplaceAll(string(harm), "_", " "))
		}
	}
	return a
}

// readAreas reads one list of bullets from each file, and titles it by the file's name.
func readAreas(differences fs.FS) ([]area, error) {
	files, err := fs.Glob(differences, "*.md")
	if err != nil {
		return nil, err
	}
	var areas []area
	for _, file := range files {
		bullets, err := fs.ReadFile(differences, file)
		if err != nil {
			return nil, err
		}
		title := strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "-", " ")
		if slices.Contains([]string{"ai", "http", "sql"}, title) {
			title = strings.ToUpper(title)
		}
		areas = append(areas, area{strings.ToUpper(title[:1]) + title[1:], strings.TrimSpace(string(bullets))})
	}
	return areas, nil
}
