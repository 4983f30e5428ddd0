package awsx

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	lowestRate = 1.0
	slowDown   = 0.8 // the rate's factor on being throttled
	// slowDownMore is the factor if hardly a call has gone through since the last cut.
	slowDownMore = 0.5
	speedUp      = 0.1 // what each success adds to it, which makes 10% a second
	// Polls take at most half of a rate, so that they leave some for the next write and for other tools. Of a low rate they take all.
	pollShare, lowRate = 0.5, 5.0
)

// lane is the queue of calls to one service.
type lane struct {
	mu sync.Mutex
	// waiting is in order of priority.
	waiting    []*call
	inFlight   int
	all, polls *rate.Limiter
	timer      *time.Timer

	slowedAt  time.Time
	successes int         // since then
	recent    []time.Time // the last second's successes, until the first throttling
}

type call struct {
	priority
	// ready is closed when the call may go, and sent is that time.
	ready chan struct{}
	sent  time.Time
	// wasHeld says that the call used up the rate, so that its success says that a higher one may work.
	wasHeld bool
}

func newLane() *lane {
	return &lane{all: rate.NewLimiter(rate.Inf, 1), polls: rate.NewLimiter(rate.Inf, 1)}
}

func (l *lane) enter(ctx context.Context) (*call, error) {
	c := &call{priority: priorityOf(ctx), ready: make(chan struct{})}
	l.mu.Lock()
	place := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].compare(c.priority) > 0 })
	l.waiting = slices.Insert(l.waiting, place, c)
	l.admit()
	l.mu.Unlock()
	select {
	case <-c.ready:
		return c, nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiting, c); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	} else {
		l.inFlight--
	}
	l.admit()
	return nil, ctx.Err()
}

// admit lets go as many calls as may, and sets a timer if the rate holds the next one back.
func (l *lane) admit() {
	if l.timer != nil {
		l.timer.Stop()
	}
	for now := time.Now(); len(l.waiting) > 0 && l.inFlight < MaxInFlight; l.inFlight++ {
		next, wait := l.waiting[0], untilToken(l.all, now)
		if next.isPoll {
			wait = max(wait, untilToken(l.polls, now))
		}
		if wait > 0 {
			l.timer = time.AfterFunc(max(wait, time.Millisecond), func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.admit()
			})
			return
		}
		l.all.ReserveN(now, 1)
		if next.isPoll {
			l.polls.ReserveN(now, 1)
		}
		next.sent, next.wasHeld, l.waiting = now, untilToken(l.all, now) > 0, l.waiting[1:]
		close(next.ready)
	}
}

func untilToken(limiter *rate.Limiter, now time.Time) time.Duration {
	if limiter.Limit() == rate.Inf {
		return 0
	}
	return time.Duration((1 - limiter.TokensAt(now)) / float64(limiter.Limit()) * float64(time.Second))
}

func (l *lane) leave(c *call, throttled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.admit()
	l.inFlight--
	now, current := time.Now(), float64(l.all.Limit())
	if l.slowedAt.IsZero() {
		for len(l.recent) > 0 && now.Sub(l.recent[0]) > time.Second {
			l.recent = l.recent[1:]
		}
		current = float64(len(l.recent) + l.inFlight)
	}
	if !throttled {
		l.successes++
	}
	switch {
	case throttled && c.sent.After(l.slowedAt): // calls sent before the last cut say nothing of the new rate
		factor := slowDown
		if !l.slowedAt.IsZero() && l.successes < 2 {
			factor = slowDownMore
		}
		l.slowedAt, l.successes = now, 0
		l.setRate(max(current*factor, lowestRate))
		l.all.ReserveN(now, max(int(l.all.TokensAt(now)), 0)) // AWS has none saved up
	case throttled:
	case l.slowedAt.IsZero():
		l.recent = append(l.recent, now)
	case c.wasHeld:
		l.setRate(current + max(speedUp, 1/current))
	}
}

// setRate lets two seconds' worth of calls be saved up. AWS publishes no burst; if it takes less, its throttling cuts the rate.
func (l *lane) setRate(perSecond float64) {
	l.all.SetLimit(rate.Limit(perSecond))
	l.all.SetBurst(int(2 * perSecond))
	l.polls.SetLimit(rate.Limit(max(perSecond*pollShare, lowRate)))
}
