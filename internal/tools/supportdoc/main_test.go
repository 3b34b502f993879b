package main

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestPageListsModelsAppsAndDifferences(t *testing.T) {
	var text strings.Builder
	if err := render(&text, fstest.MapFS{"ai.md": {Data: []byte("- One difference.\n")}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"`executeWorkflow`", "| `gmail` |", "### AI\n\n- One difference.\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
