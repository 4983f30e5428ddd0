package sandbox

import (
	"slices"
	"sort"
	"time"
)

// clock is a queue of future work that runs only when asked to.
type clock struct {
	now       time.Time // while a timer runs, the time at which it was due
	timers    []timer   // soonest first
	lastStamp time.Time
}

type timer struct {
	due time.Time
	run func()
}

func (c *clock) after(d time.Duration, run func()) {
	due := c.now.Add(d)
	at := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].due.After(due) })
	c.timers = slices.Insert(c.timers, at, timer{due, run})
}

func (c *clock) catchUp() {
	present := time.Now()
	for len(c.timers) > 0 && !c.timers[0].due.After(present) {
		c.runNext()
	}
	c.now = present
}

func (c *clock) runAll() {
	for len(c.timers) > 0 {
		c.runNext()
	}
}

func (c *clock) runNext() {
	next := c.timers[0]
	c.timers = c.timers[1:]
	c.now = next.due
	next.run()
}

// stamp returns a time for a record, later than any before it even when the
// clock stands still. The step survives a client's rounding to milliseconds.
func (c *clock) stamp() time.Time {
	const step = 2 * time.Millisecond
	at := c.now
	if present := time.Now(); at.After(present) {
		at = present
	}
	if earliest := c.lastStamp.Add(step); at.Before(earliest) {
		at = earliest
	}
	c.lastStamp = at.UTC().Truncate(time.Millisecond)
	return c.lastStamp
}

// staleView holds how a resource looked before a write, for as long as reads may lag.
type staleView[T any] struct{ view *T }

func (s *staleView[T]) hold(a *Account, current func() T) {
	if a.opts.Timing.StaleRead == 0 {
		return
	}
	held := new(current())
	s.view = held
	a.clock.after(a.opts.Timing.StaleRead, func() {
		if s.view == held {
			s.view = nil
		}
	})
}

// operations lets each asynchronous operation on a resource cancel the one before.
type operations struct{ latest int }

func (o *operations) cancel() { o.latest++ }

// schedule sets the resource's next step, in place of any that is pending.
func (o *operations) schedule(c *clock, d time.Duration, step func()) {
	o.cancel()
	mine := o.latest
	c.after(d, func() {
		if o.latest == mine {
			step()
		}
	})
}
