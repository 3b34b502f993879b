package examples_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"retryproof/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the output in the docs where it no longer matches")

const (
	// opening marks a block whose commands are run. Renderers read only its first word.
	opening = "```console checked"
	closing = "```"
	prompt  = "$ "
	// ellipsis, alone on a line of output, stands for any lines.
	ellipsis = "..."
)

// TestMain lets the test binary be retryproof, when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "retryproof" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// TestDocs runs the commands of each page's checked blocks in turn, with sh, in
// a folder that holds only a copy of examples/, and compares what they print.
func TestDocs(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	top, err := filepath.Glob("../*.md")
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(self, filepath.Join(bin, "retryproof")))
	for _, page := range append(top, pages...) {
		text, err := os.ReadFile(page)
		must(t, err)
		lines := strings.Split(string(text), "\n")
		if !slices.Contains(lines, opening) {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			s := &session{T: t, page: page, bin: bin, folder: t.TempDir()}
			must(t, os.CopyFS(filepath.Join(s.folder, "examples"), os.DirFS(".")))
			if fresh := s.follow(lines); !slices.Equal(fresh, lines) && *update {
				must(t, os.WriteFile(page, []byte(strings.Join(fresh, "\n")), 0o644))
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type session struct {
	*testing.T
	page, bin, folder string
	// status is the last command's, for `echo $?`.
	status int
}

// follow returns the page's lines, with the real output wherever the shown one does not match.
func (s *session) follow(lines []string) (fresh []string) {
	checked := false
	for i := 0; i < len(lines); i++ {
		fresh, checked = append(fresh, lines[i]), lines[i] == opening || checked && lines[i] != closing
		command, ok := strings.CutPrefix(lines[i], prompt)
		if !checked || !ok {
			continue
		}
		count := slices.IndexFunc(lines[i+1:], func(line string) bool { return line == closing || strings.HasPrefix(line, prompt) })
		if count < 0 {
			s.Fatalf("%s:%d: the block is not closed", s.page, i+1)
		}
		shown, got := lines[i+1:i+1+count], s.run(command)
		if !matches(shown, got) {
			if shown = excerpt(shown, got); !*update {
				s.Errorf("%s:%d: `%s` prints this now (go test ./examples -update):\n%s", s.page, i+1, command, strings.Join(got, "\n"))
			}
		}
		fresh, i = append(fresh, shown...), i+count
	}
	return fresh
}

func (s *session) run(command string) []string {
	cmd := exec.CommandContext(s.Context(), "sh", "-c", fmt.Sprintf("(exit %d); %s", s.status, command))
	cmd.Dir, cmd.Env = s.folder, []string{"PATH=" + s.bin + string(os.PathListSeparator) + os.Getenv("PATH"), "LC_ALL=C"}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		s.Fatal(err)
	}
	if s.status = cmd.ProcessState.ExitCode(); len(output) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
}

// volatile matches times, durations, and hashes, which cover the time of approval.
var volatile = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|"elapsedMs": [\d.]+|[\d.]+ ms\b|\b[0-9a-f]{12,64}\b`)

func matches(shown, got []string) bool {
	mask := func(line string) string { return volatile.ReplaceAllString(line, "#") }
	switch {
	case len(shown) == 0:
		return len(got) == 0
	case strings.TrimSpace(shown[0]) == ellipsis:
		return matches(shown[1:], got) || len(got) > 0 && matches(shown, got[1:])
	}
	return len(got) > 0 && mask(shown[0]) == mask(got[0]) && matches(shown[1:], got[1:])
}

// excerpt returns the new output, cut where the old one had an ellipsis at its start or end.
func excerpt(shown, got []string) []string {
	var before, after []string
	if len(shown) > 1 && len(got) > 0 && shown[0] == ellipsis {
		before, got = shown[:1], got[closest(shown[1], got):]
	}
	if last := len(shown) - 1; last > 0 && len(got) > 0 && shown[last] == ellipsis {
		after, got = shown[last:], got[:closest(shown[last-1], got)+1]
	}
	return slices.Concat(before, got, after)
}

// closest returns the place of the first line that shares the longest start with old.
func closest(old string, lines []string) int {
	for ; ; old = old[:len(old)-1] {
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, old) }); i >= 0 {
			return i
		}
	}
}

func TestMatches(t *testing.T) {
	got := []string{"FAIL", "at 2026-01-02T03:04:05Z, plan 0123456789ab.", "end"}
	for shown, want := range map[string]bool{
		"FAIL|at 2030-11-12T13:14:15Z, plan ba9876543210.|end": true,
		"FAIL|...": true, "...|end": true, "FAIL|...|end|...": true,
		"FAIL": false, "PASS|...": false, "...|FAIL": false, "FAIL|end": false,
	} {
		if matches(strings.Split(shown, "|"), got) != want {
			t.Errorf("matches(%q) is not %v", shown, want)
		}
	}
}
