package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"retryproof/internal/assist"
	"retryproof/internal/contract"
	"retryproof/internal/propose"
	"retryproof/internal/repair"
	"retryproof/internal/report"
)

// model is --mode, and what came of it.
type model struct {
	app *app
	// variable names the setting that gives the mode when the flag does not.
	mode, variable string
	notes          []report.Note
	// running is held while Codex may run.
	running sync.Mutex
}

func addModel(a *app, cmd *cobra.Command, variable, usage string) *model {
	m := &model{app: a, variable: variable}
	addChoice(cmd, &m.mode, "mode", usage+"; cached replays a stored live answer (default $"+variable+", or rules)", assist.Modes()...)
	m.mode, cmd.Flag("mode").DefValue = "", ""
	return m
}

// assistant reads the models' settings only if the mode needs them, so that a wrong one never stops the rules.
func (m *model) assistant() (a assist.Assistant, mode string, err error) {
	mode = cmp.Or(m.mode, strings.ToLower(strings.TrimSpace(os.Getenv(m.variable))), contract.Rules)
	if err := (choice{new(string), assist.Modes()}).Set(mode); err != nil {
		return a, "", fmt.Errorf("%s: %w", m.variable, err)
	}
	if a.Cache = (answerFolder{}); mode == contract.Live {
		a.Config, err = assist.FromEnv(os.Getenv)
		if isTerminal(m.app.stderr) {
			a.Progress = func(stage string) { fmt.Fprintf(m.app.stderr, "\r%s...\x1b[K\n", report.Clean(stage)) }
		}
	}
	return a, mode, err
}

func (m *model) draft(ctx context.Context, s *subject, supplied propose.Options) (*report.Result, error) {
	a, mode, err := m.assistant()
	if err != nil {
		return nil, err
	}
	c, found, notes, err := s.lab.ProposeIn(ctx, a, mode, s.workflow, supplied)
	if err != nil {
		return nil, err
	}
	m.note(s, notes)
	r := s.result(c, found)
	r.Advisory = true
	return r, nil
}

func (m *model) repair(ctx context.Context, s *subject, c *contract.Contract, options repair.Options) (*repair.Repair, error) {
	a, mode, err := m.assistant()
	if err != nil {
		return nil, err
	}
	if mode == contract.Live {
		m.running.Lock()
		defer m.running.Unlock()
	}
	found, notes, err := s.lab.RepairIn(ctx, a, mode, s.workflow, c, options)
	m.note(s, notes)
	return found, err
}

// settle waits until an interrupted Codex has ended and its workspace is gone.
func (m *model) settle() {
	m.running.Lock()
	defer m.running.Unlock()
}

// note writes to standard error, since standard output may be the contract itself.
func (m *model) note(s *subject, notes []string) {
	for _, text := range notes {
		m.notes = append(m.notes, report.Note{File: s.file, Text: text})
		if isTerminal(m.app.stderr) {
			fmt.Fprint(m.app.stderr, "\r\x1b[K")
		}
		fmt.Fprintln(m.app.stderr, report.Clean(text))
	}
}

// answerFolder keeps live answers, one file each, in RETRYPROOF_CACHE_DIR or the user's cache folder.
type answerFolder struct{}

func (answerFolder) file(key string) (string, error) {
	if folder := os.Getenv("RETRYPROOF_CACHE_DIR"); folder != "" {
		return filepath.Join(folder, key+".json"), nil
	}
	folder, err := os.UserCacheDir()
	return filepath.Join(folder, "retryproof", key+".json"), err
}

func (f answerFolder) Get(_ context.Context, key string) ([]byte, error) {
	file, err := f.file(key)
	if err != nil {
		// With no home there is no cache folder, and so nothing is stored.
		return nil, nil
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, fileError("read", file, err)
}

func (f answerFolder) Put(_ context.Context, key string, data []byte) error {
	file, err := f.file(key)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return err
	}
	return replaceFile(file, data)
}
