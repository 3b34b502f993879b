package service

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"

	"retryproof/internal/limit"
)

const memoryPoll = 100 * time.Millisecond

// watchMemory calls stop if the process holds more than its limit and the task's
// search is the largest, so that one search cannot take the replica down. Call
// the returned function when the task has ended.
func (t *task) watchMemory(stop context.CancelCauseFunc) (ended func()) {
	s, done := t.service, make(chan struct{})
	s.running.Store(t, nil)
	go func() {
		defer s.running.Delete(t)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for ticks := time.Tick(memoryPoll); ; {
			select {
			case <-done:
				return
			case <-ticks:
			}
			if metrics.Read(live); live[0].Value.Uint64() >= uint64(s.Settings.HeapMiB)<<20+limit.Headroom() && t.isLargest() {
				stop(unprocessable("MEMORY_LIMIT", "The job needs more memory than the server has free, so it has no verdict. Lower the plan's bounds, or use the command line.",
					Details{"limitMiB": s.Settings.HeapMiB}))
				<-done
				// The figure is that of the last collection. It must fall before another task counts as the largest.
				runtime.GC()
				return
			}
		}
	}()
	return func() { close(done) }
}

func (t *task) isLargest() bool {
	own := t.schedules()
	for other := range t.service.running.Range {
		if other != t && other.(*task).schedules() > own {
			return false
		}
	}
	return true
}

func (t *task) schedules() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.progress.Schedules
}
