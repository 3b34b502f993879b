package assist_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"retryproof/examples"
	"retryproof/internal/assist"
	"retryproof/internal/assist/mock"
	"retryproof/internal/contract"
	"retryproof/internal/lab"
	"retryproof/internal/propose"
	"retryproof/internal/repair"
	"retryproof/internal/workflow"
)

func TestMain(m *testing.M) { mock.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func load(export string) *workflow.Workflow {
	return must(workflow.Import([]byte(export), workflow.Options{}))[0]
}

type memory map[string][]byte

func (m memory) Get(_ context.Context, key string) ([]byte, error) { return m[key], nil }

func (m memory) Put(_ context.Context, key string, data []byte) error {
	m[key] = data
	return nil
}

func configure(settings map[string]string) (assist.Config, error) {
	return assist.FromEnv(func(name string) string { return settings[name] })
}

// start returns an Assistant whose service gives the replies.
func start(t *testing.T, replies ...mock.Reply) (assist.Assistant, *mock.API) {
	api := mock.Start(t, replies...)
	config := must(configure(api.Settings()))
	config.Timeouts.Backoff = time.Millisecond
	return assist.Assistant{Config: config, Cache: memory{}}, api
}

// failsAs checks an error's type and words, and that it does not show the key.
func failsAs[E error](t *testing.T, err error, words string) {
	t.Helper()
	if _, ok := errors.AsType[E](err); !ok || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %T %q, want %T with %q", err, fmt.Sprint(err), *new(E), words)
	}
	keepsKey(t, err.Error())
}

func keepsKey(t *testing.T, things ...any) {
	t.Helper()
	for _, thing := range things {
		if text := fmt.Sprintf("%+v %s %s", thing, thing, must(json.Marshal(thing))); strings.Contains(text, mock.Key) {
			t.Errorf("a %T shows the API key", thing)
		}
	}
}

// broken is the demo's workflow, its approved contract, and a candidate that the validator accepts.
type broken struct {
	workflow *workflow.Workflow
	contract *contract.Contract
	good     repair.Candidate
}

var refund = sync.OnceValue(func() broken {
	ctx, w := context.Background(), load(examples.RefundWorkflow)
	c, _, err := lab.Lab{}.Propose(ctx, w, propose.Options{})
	must(c, err).Approve(examples.RefundApproval())
	return broken{w, c, must(lab.Lab{}.Repair(ctx, w, c, repair.Options{})).Candidate}
})

func (b broken) repair(t *testing.T, a assist.Assistant, mode string) (*repair.Repair, []string, error) {
	return lab.Lab{}.RepairIn(t.Context(), a, mode, b.workflow, b.contract, repair.Options{})
}
