// Package codex has the Codex command line write a repair. The child gets a
// throwaway workspace, no tools and no API key, and nothing it says is trusted.
package codex

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"retryproof/internal/assist/live"
	"retryproof/internal/assist/openai"
	"retryproof/internal/value"
)

var (
	//go:embed agents.md
	instructions string
	//go:embed config.toml
	settings string
)

// TokenVariable is the child's only credential: its token for the proxy.
const TokenVariable = "RETRYPROOF_PROXY_TOKEN"

// Runner runs Codex.
type Runner struct {
	// Path is the executable, or its name on PATH.
	Path   string
	Model  string
	Effort string
	Client openai.Client
	// Timeout bounds one run.
	Timeout time.Duration
}

// run returns the final message of one turn.
func (r Runner) run(ctx context.Context, task value.Value) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, live.Unavailable("Codex did not answer within %s", r.Timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	proxy, err := r.Client.StartProxy(ctx, r.Model)
	if err != nil {
		return nil, err
	}
	defer proxy.Close()
	space, err := r.newWorkspace(task, proxy.URL)
	defer space.remove()
	if err != nil {
		return nil, live.Unavailable("Codex's workspace cannot be made: %v", err)
	}
	// What the child prints may quote the workflow, so it is counted and never shown.
	stdout, stderr := &capped{abort: abort}, &capped{abort: abort}
	child := r.command(ctx, space, proxy.Token)
	child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(task.AppendJSON(nil)), stdout, stderr
	if err := child.Start(); err != nil {
		return nil, live.Failure(ctx, live.Unavailable("Codex cannot be started; install it with `npm install -g @openai/codex`, or set CODEX_BIN"))
	}
	err = child.Wait()
	_ = child.Cancel() // Whatever it left running goes too.
	if err != nil {
		err = live.Unavailable("Codex failed with exit status %d", child.ProcessState.ExitCode())
	}
	if err := live.Failure(ctx, cmp.Or(proxy.Err(), err)); err != nil {
		return nil, err
	}
	return finalMessage(stdout.text)
}

func (r Runner) command(ctx context.Context, space workspace, token live.Secret) *exec.Cmd {
	child := exec.CommandContext(ctx, r.Path, "exec", "--json", "--strict-config", "--output-schema", filepath.Join(space.work(), "schema.json"),
		"--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral", "-C", space.work(), "-")
	child.Dir = space.work()
	// PATH is for npm's launcher, which needs Node.js.
	child.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + space.home(), "CODEX_HOME=" + space.home(), "TMPDIR=" + space.home(), TokenVariable + "=" + string(token)}
	// The launcher starts the real binary, so the whole group must end.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	child.WaitDelay = time.Second
	return child
}

// finalMessage reads Codex's events. An item of type error is only a warning.
func finalMessage(events []byte) ([]byte, error) {
	var message []byte
	completed := false
	for line := range bytes.Lines(events) {
		event, _ := value.Parse(line)
		switch kind := event.Get("item", "type").Str(); kind {
		case "agent_message":
			message = []byte(event.Get("item", "text").Str())
		case "", "reasoning", "error":
			completed = completed || event.Get("type").Str() == "turn.completed"
		default:
			return nil, live.Rejected("Codex used a tool, and none is allowed")
		}
	}
	if !completed {
		return nil, live.Unavailable("Codex did not complete its turn")
	}
	return message, nil
}

// capped keeps a child's output, and ends the run once there is too much.
type capped struct {
	text  []byte
	abort context.CancelCauseFunc
}

func (c *capped) Write(more []byte) (int, error) {
	if len(c.text)+len(more) > live.MaxAnswerBytes {
		err := live.Rejected("Codex printed more than %d KiB", live.MaxAnswerBytes>>10)
		c.abort(err)
		return 0, err
	}
	c.text = append(c.text, more...)
	return len(more), nil
}

// workspace is a temporary folder. It holds Codex's home, and the read-only folder that it works in.
type workspace string

func (w workspace) home() string { return filepath.Join(string(w), "home") }
func (w workspace) work() string { return filepath.Join(string(w), "work") }

func (r Runner) newWorkspace(task value.Value, proxyURL string) (workspace, error) {
	root, err := os.MkdirTemp("", "retryproof-codex-")
	if err != nil {
		return "", err
	}
	w := workspace(root)
	write := func(folder, name, text string) error {
		return os.WriteFile(filepath.Join(folder, name), []byte(text), 0o400)
	}
	// A JSON string is a TOML string too.
	quoted := func(text string) string { return value.String(text).JSON() }
	return w, errors.Join(
		os.Mkdir(w.home(), 0o700),
		write(w.home(), "config.toml", fmt.Sprintf(settings, quoted(r.Model), quoted(r.Effort), quoted(proxyURL), quoted(TokenVariable), r.Timeout.Milliseconds())),
		os.Mkdir(w.work(), 0o700),
		write(w.work(), "AGENTS.md", instructions),
		write(w.work(), "task.json", task.JSON()),
		write(w.work(), "source.sha256", task.Get("sourceHash").Str()+"\n"),
		write(w.work(), "schema.json", live.Schema[Answer]().JSON()),
		os.Chmod(w.work(), 0o500),
	)
}

func (w workspace) remove() {
	if w != "" {
		_ = os.Chmod(w.work(), 0o700)
		_ = os.RemoveAll(string(w))
	}
}
