package cli

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"retryproof/examples"
	"retryproof/internal/assist/mock"
	"retryproof/internal/contract"
	"retryproof/internal/lab"
	"retryproof/internal/propose"
	"retryproof/internal/repair"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func TestMain(m *testing.M) {
	// No test may reach a real model through the settings of whoever runs it.
	for _, name := range []string{"OPENAI_API_KEY", "DEMO_MODEL_MODE", "CODEX_REPAIR_MODE", "CODEX_ALLOW_LOCAL_LIVE", "RETRYPROOF_WORKER_URL"} {
		os.Unsetenv(name)
	}
	mock.Main(m)
}

const emptyAnalysis = `{"effects": [], "keys": [], "fixtures": [], "scenarios": []}`

// goodPatch answers with the rules' own repair of the demo.
func goodPatch(t *testing.T) mock.Reply {
	all, _ := workflow.Import([]byte(examples.RefundWorkflow), workflow.Options{})
	c, _, _ := lab.Lab{}.Propose(t.Context(), all[0], propose.Options{})
	c.Approve(examples.RefundApproval())
	found, err := lab.Lab{}.Repair(t.Context(), all[0], c, repair.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return mock.Patches(found.Candidate)
}

func newLiveShell(t *testing.T, replies ...mock.Reply) (*shell, *mock.API) {
	api := mock.Start(t, replies...)
	for name, text := range api.Settings() {
		t.Setenv(name, text)
	}
	t.Setenv("RETRYPROOF_CACHE_DIR", "answers")
	return newShell(t, map[string]string{"refund.json": examples.RefundWorkflow}), api
}

func (sh *shell) showedNoKey() {
	sh.Helper()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(sh.read(path), mock.Key) {
			sh.Errorf("%s holds the API key", path)
		}
		return err
	})
	if err != nil || strings.Contains(sh.transcript.String(), mock.Key) {
		sh.Errorf("the output holds the API key, or: %v", err)
	}
}

func TestLiveAndCachedModes(t *testing.T) {
	sh, api := newLiveShell(t, mock.Says(emptyAnalysis), goodPatch(t))
	sh.run("propose refund.json --mode cached --contract -", 0, "No live answer is stored", "mode: rules")
	sh.run("propose refund.json --mode live", 0, "The model changed nothing", "gpt-5.6-sol helped to draft the contract (live)")
	sh.run("repair refund.json -o live --mode live --yes", 2, "not approved")
	sh.run("approve refund.contract.yaml --yes", 0, "gpt-5.6-sol")
	sh.run("repair refund.json -o live --mode live", 2, "approve the repair with --yes")
	sh.run("repair refund.json -o live --mode live --yes", 0, "gpt-5.6-sol proposed it (live)")
	sh.run("verify live/capsule.zip", 0)

	t.Setenv("OPENAI_API_KEY", "")
	t.Setenv("DEMO_MODEL_MODE", contract.Cached)
	sh.run("propose refund.json --force --format json", 0, `"mode": "cached"`, "No model was asked now")
	sh.run("approve refund.contract.yaml --yes", 0, "cached")
	sh.run("check refund.json", 1, "helped to draft the contract (cached)")
	sh.run("repair refund.json -o replayed --mode cached --yes", 0, "proposed it (cached)", "No model was asked now")
	sh.run("propose refund.json --mode live", 2, "needs OPENAI_API_KEY")
	t.Setenv("DEMO_MODEL_MODE", "fresh")
	sh.run("propose refund.json", 2, "DEMO_MODEL_MODE: choose one of")
	if calls := len(api.Requests()); calls != 3 {
		t.Errorf("%d calls to the service, want 3", calls)
	}
	sh.showedNoKey()
}

func TestRejectedAnswerWritesNothing(t *testing.T) {
	sh, _ := newLiveShell(t, mock.Says(`{"verdict": "pass"}`))
	sh.run("propose refund.json --mode live", 2, "rejected")
	sh.run("propose refund.json", 0)
	sh.run("approve refund.contract.yaml --yes", 0)
	sh.run("repair refund.json -o out --mode live --yes --format json", 2, `"verdict": "rejected"`)
	t.Setenv("RETRYPROOF_ENV", "production")
	sh.run("repair refund.json -o out --mode live --yes", 2, "retryproof worker")
	if exists("out") || exists("answers") {
		t.Error("something was written")
	}
}

// startWorker runs the command until the test ends, and returns its URL.
func startWorker(t *testing.T) string {
	logs, logger := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	status := make(chan int)
	go func() {
		code := (&app{stdout: io.Discard, stderr: logger}).execute(ctx, []string{"worker", "--listen", "127.0.0.1:0"})
		logger.Close()
		status <- code
	}()
	first, _ := bufio.NewReader(logs).ReadBytes('\n')
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	t.Cleanup(func() {
		if stop(); <-status != 0 {
			t.Errorf("the worker failed: %s", first)
		}
	})
	entry, _ := value.Parse(first)
	return "http://" + entry.Get("address").Str()
}

func TestDoctorAndWorker(t *testing.T) {
	newShell(t, nil).run("doctor", 0, "analyst  off", "codex    off", "worker   off")
	patch := goodPatch(t)
	sh, _ := newLiveShell(t, mock.Says(emptyAnalysis), patch, patch, mock.Status(401, ""))
	t.Setenv("SESSION_SIGNING_SECRET", "the server's")
	t.Setenv("DATABASE_URL", "")
	sh.run("worker", 2, "unset SESSION_SIGNING_SECRET")
	t.Setenv("SESSION_SIGNING_SECRET", "")
	t.Setenv("RETRYPROOF_WORKER_URL", startWorker(t))
	got := sh.run("doctor", 0, "analyst  ok      live gpt-5.6-sol effects=1", "codex    ok      live", "worker   ok      live")
	if strings.Contains(strings.ToLower(got.stdout), "refund") {
		t.Errorf("doctor shows content:\n%s", got.stdout)
	}
	sh.run("doctor --format json", statusUnwell, `"status": "failed"`, "answered 401")
	sh.showedNoKey()
}
