package service

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"retryproof/internal/server/config"
	"retryproof/internal/server/store"
)

func TestBadJobsFailAndLeaveTheWorkerAlive(t *testing.T) {
	s := &Service{Settings: config.Settings{JobTimeout: time.Minute, HeapMiB: 1024}, log: slog.New(slog.DiscardHandler), metrics: metrics.NewSet()}
	for code, job := range map[string]store.Job{
		// An execution with no analysis panics.
		"INTERNAL":      {Kind: string(KindExecution), Input: []byte(`{}`)},
		"JOB_ABANDONED": {Kind: string(KindExecution), Attempts: maxAttempts + 1},
	} {
		outcome, err := s.handle(t.Context(), job, nil)
		var failure Error
		if err != nil || json.NewDecoder(bytes.NewReader(outcome.Failure)).Decode(&failure) != nil || failure.Code != code {
			t.Errorf("%s: got %s, %v", code, outcome.Failure, err)
		}
	}
}
