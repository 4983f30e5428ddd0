package awsx

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestLongJobsGoFirstAndPollsLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLane()
		l.setRate(1)
		_, _ = l.enter(t.Context()) // this takes the one call that is saved up
		cancelled, cancel := context.WithCancel(t.Context())
		older := NewJob(t.Context(), 1)
		var order []string
		var mu sync.Mutex
		var calls sync.WaitGroup
		for name, ctx := range map[string]context.Context{
			"poll": ForPoll(t.Context()), "newer": NewJob(t.Context(), 1), "older": older, "long": NewJob(t.Context(), 2), "cancelled": cancelled,
		} {
			calls.Go(func() {
				if _, err := l.enter(ctx); err == nil {
					mu.Lock()
					defer mu.Unlock()
					order = append(order, name)
				}
			})
		}
		synctest.Wait()
		cancel()
		calls.Wait()
		l.mu.Lock()
		defer l.mu.Unlock()
		if want := []string{"long", "older", "newer", "poll"}; !slices.Equal(order, want) || l.inFlight != len(want)+1 {
			t.Errorf("the order was %v, with %d in flight", order, l.inFlight)
		}
	})
}
