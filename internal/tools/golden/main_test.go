package main

import (
	"strings"
	"testing"

	"retryproof/internal/assist"
	"retryproof/internal/assist/mock"
	"retryproof/internal/contract"
)

func TestRulesReachTheirTargets(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), assist.Config{}, &out); err != nil {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestLabelsNameRealNodes(t *testing.T) {
	cases, err := readCases()
	if err != nil || len(cases) < 40 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		w, _, err := c.build()
		if err != nil || len(c.Key) == 0 {
			t.Fatalf("%s has no key, or: %v", c.Name, err)
		}
		for _, name := range c.Effects {
			if w.Node(name) == nil {
				t.Errorf("%s has no node %q", c.Name, name)
			}
		}
	}
}

func TestRejectedAnswersScoreNothing(t *testing.T) {
	settings := mock.Start(t, mock.Says(`{"verdict": "pass"}`)).Settings()
	config, _ := assist.FromEnv(func(name string) string { return settings[name] })
	if s, err := measure(t.Context(), config, contract.Live); err != nil || s.right > 0 || s.rightKeys > 0 || s.labelled == 0 {
		t.Errorf("got %+v, %v", s, err)
	}
}
