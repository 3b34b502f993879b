package engine

import (
	"errors"
	"iter"
)

// coroutine runs one execution after another. Growing a new goroutine's stack
// costs as much as a short execution, so a Program keeps the idle ones.
type coroutine struct {
	// driver is the execution that it runs, or nil.
	driver  *driver
	yield   func(*State) bool
	next    func() (*State, bool)
	stop    func()
	stopped bool
}

// errStopped unwinds an execution that will never get its reply.
var errStopped = errors.New("engine: execution stopped")

func (p *Program) takeCoroutine(d *driver) *coroutine {
	if last := len(p.idle) - 1; last >= 0 {
		c := p.idle[last]
		c.driver, p.idle = d, p.idle[:last]
		return c
	}
	c := &coroutine{driver: d}
	c.next, c.stop = iter.Pull(func(yield func(*State) bool) {
		defer func() {
			if problem := recover(); problem != nil && !c.stopped {
				panic(problem)
			}
		}()
		for c.yield = yield; yield(c.driver.live()); {
			continue
		}
	})
	p.coroutines = append(p.coroutines, c)
	return c
}

func (p *Program) releaseCoroutine(c *coroutine) { c.driver, p.idle = nil, append(p.idle, c) }

// Close ends the executions that still wait for a reply. Their States stay usable.
func (p *Program) Close() {
	for _, c := range p.coroutines {
		c.stopped = true
		c.stop()
	}
	p.coroutines, p.idle = nil, nil
}
