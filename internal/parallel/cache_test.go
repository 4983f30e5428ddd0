package parallel

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRefreshNeverReturnsAReadThatHadAlreadyBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[string, int64]
		var reads atomic.Int64
		read := func() (int64, error) {
			defer time.Sleep(time.Second)
			return reads.Add(1), nil
		}
		var callers sync.WaitGroup
		expect := func(call func(context.Context, string, func() (int64, error)) (int64, error), want int64) {
			callers.Go(func() {
				if got, err := call(t.Context(), "key", read); got != want || err != nil {
					t.Errorf("got read %d and %v, want read %d", got, err, want)
				}
			})
			synctest.Wait()
		}
		expect(cache.Refresh, 1)
		expect(cache.Get, 1)
		expect(cache.Refresh, 2)
		expect(cache.Refresh, 2)
		callers.Wait()
	})
}

func TestAnErrorIsNotRemembered(t *testing.T) {
	var cache Cache[string, int]
	_, first := cache.Get(t.Context(), "key", func() (int, error) { return 0, errors.New("outage") })
	got, second := cache.Get(t.Context(), "key", func() (int, error) { return 1, nil })
	if first == nil || second != nil || got != 1 {
		t.Errorf("got %v, and then %d and %v", first, got, second)
	}
}

func TestShareKeepsNothing(t *testing.T) {
	var cache Cache[string, int]
	for want := range 2 {
		got, err := cache.Share(t.Context(), "key", func() (int, error) { return want, nil })
		if got != want || err != nil || len(cache.entries) > 0 {
			t.Errorf("got %d, error %v and %d entries, want %d", got, err, len(cache.entries), want)
		}
	}
}
