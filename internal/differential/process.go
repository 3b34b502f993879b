package differential

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// process is a server that the lab started, in a process group of its own.
type process struct {
	id     int
	exited chan struct{}
}

func (l *Lab) spawn(command *exec.Cmd) (*process, error) {
	command.Dir, command.Stdout, command.Stderr = l.dir, l.log, l.log
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setsid = true
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{id: command.Process.Pid, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // Servers end by a signal, so the status says nothing.
		close(p.exited)
	}()
	l.processes = append(l.processes, p)
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// stop signals the process's group, and kills it if it lingers.
func (p *process) stop(signal syscall.Signal) {
	if !p.running() {
		return
	}
	_ = syscall.Kill(-p.id, signal) // It fails only if the group has just ended.
	select {
	case <-p.exited:
	case <-time.After(20 * time.Second):
		p.stop(syscall.SIGKILL)
	}
}

// output runs a command to its end and returns what it printed.
func output(command *exec.Cmd) (string, error) {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s%s", filepath.Base(command.Path), err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed)), nil
}

// patience is how long anything may take. It covers a Wait that n8n stores and resumes.
const patience = 3 * time.Minute

// await polls until ready reports true or fails.
func await(ctx context.Context, what string, ready func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		if done, err := ready(); done || err != nil {
			return err
		}
		pause(ctx, 50*time.Millisecond)
	}
	return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func milliseconds(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }
