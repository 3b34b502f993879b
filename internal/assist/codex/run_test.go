package codex

import (
	"fmt"
	"strings"
	"testing"
)

func TestFinalMessage(t *testing.T) {
	const (
		warning = `{"type":"item.completed","item":{"type":"error","message":"no metadata"}}` + "\n"
		message = `{"type":"item.completed","item":{"type":"agent_message","text":"answer"}}` + "\n"
		command = `{"type":"item.started","item":{"type":"command_execution"}}` + "\n"
		end     = `{"type":"turn.completed"}` + "\n"
	)
	for events, want := range map[string]string{
		warning + message + end: "answer <nil>",
		message:                 "did not complete",
		"not an event":          "did not complete",
		command + message + end: "used a tool",
	} {
		text, err := finalMessage([]byte(events))
		if got := fmt.Sprintf("%s %v", text, err); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", events, got, want)
		}
	}
}
