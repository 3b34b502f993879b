package differential

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Timing is what one start of n8n costs.
type Timing struct {
	// ColdStartMs runs from launching n8n to its first 2xx answer.
	ColdStartMs int64 `json:"coldStartMs"`
	// IdleMiB is the resident memory of n8n and its children after that answer.
	IdleMiB int `json:"idleMiB"`
	// DeliveryMs is the median of the timed deliveries, which follow some that warm n8n up.
	DeliveryMs float64 `json:"deliveryMs"`
}

const (
	warmingDeliveries = 20
	timedDeliveries   = 100
)

// Time restarts n8n with more environment variables, such as
// "N8N_EXPRESSION_ENGINE=legacy", and times it on one delivery. Until it is
// restarted again, n8n keeps running with them.
func (l *Lab) Time(ctx context.Context, w *Workflow, d Delivery, env ...string) (timing Timing, err error) {
	defer func(usual []string) { l.env = usual }(l.env)
	l.env = slices.Concat(l.env, env)
	l.provider.reset(nil)
	acknowledged := func() (bool, error) {
		outcome, err := w.deliver(ctx, d)
		return outcome.Status != nil && *outcome.Status/100 == 2, err
	}
	l.n8n.stop(syscall.SIGINT)
	began := time.Now()
	if err := l.startN8N(ctx); err != nil {
		return timing, err
	}
	if err := await(ctx, "the first answer", acknowledged); err != nil {
		return timing, err
	}
	timing.ColdStartMs = time.Since(began).Milliseconds()
	if timing.IdleMiB, err = ResidentMiB(ctx, l.n8n.id); err != nil {
		return timing, err
	}
	var elapsed []time.Duration
	for range warmingDeliveries + timedDeliveries {
		began := time.Now()
		if ok, _ := acknowledged(); !ok {
			return timing, fmt.Errorf("delivery %d was not acknowledged", len(elapsed)+1)
		}
		elapsed = append(elapsed, time.Since(began))
	}
	timed := slices.Sorted(slices.Values(elapsed[warmingDeliveries:]))
	timing.DeliveryMs = float64(timed[timedDeliveries/2].Microseconds()) / 1000
	return timing, nil
}

// ResidentMiB returns the resident memory of a process and its children.
func ResidentMiB(ctx context.Context, process int) (int, error) {
	id := strconv.Itoa(process)
	sizes, err := output(exec.CommandContext(ctx, "ps", "-o", "rss=", "--pid", id, "--ppid", id))
	totalKiB := 0
	for size := range strings.FieldsSeq(sizes) {
		kiB, _ := strconv.Atoi(size) // ps prints nothing but numbers here.
		totalKiB += kiB
	}
	return totalKiB / 1024, err
}
