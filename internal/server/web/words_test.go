package web

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestHintsFollowTheirSources fails if a hint is reworded on one side only, or a new one names a flag.
func TestHintsFollowTheirSources(t *testing.T) {
	var texts []string
	for _, name := range []string{"propose", "repair", "search"} {
		texts = append(texts, stringsIn(t, filepath.Join("../..", name))...)
	}
	flag := regexp.MustCompile(`\s--[a-z]`)
	for _, text := range texts {
		if flag.MatchString(pageWords(text)) {
			t.Errorf("a page would name a flag; add to hints: %q", text)
		}
	}
	for pair := range slices.Chunk(hints(), 2) {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, pair[0]) }) {
			t.Errorf("no message says %q any more", pair[0])
		}
	}
}

// stringsIn returns the string literals of a package, without its tests'.
func stringsIn(t *testing.T, folder string) (texts []string) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				texts = append(texts, text)
			}
		}
	}
	return texts
}
