package poll

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The clock is fake, so this counts simulated seconds and is no timed test.
func TestAGroupSeesItsLastEndSoonWithFewLooks(t *testing.T) {
	for name, c := range map[string]struct {
		lengths []time.Duration
		late    time.Duration
	}{
		"one is last":    {[]time.Duration{10, 20, 30, 30, 40, 50, 55, 90}, time.Second},
		"all end as one": {[]time.Duration{90, 90, 90, 90, 90, 90, 90, 90}, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			group, started := NewGroup(len(c.lengths)), time.Now()
			var looks atomic.Int64
			var waits sync.WaitGroup
			for _, length := range c.lengths {
				waits.Go(func() {
					err := group.Until(t.Context(), "it", time.Hour, func(context.Context) (bool, error) {
						looks.Add(1)
						return time.Since(started) >= length*time.Second, nil
					})
					if err != nil {
						t.Error(err)
					}
				})
			}
			waits.Wait()
			if late := time.Since(started) - 90*time.Second; late < 0 || late > c.late || looks.Load() > 130 {
				t.Errorf("%s: %v late, after %d looks", name, late, looks.Load())
			}
		})
	}
}

func TestAPollThatNeverLeftTheQueueIsNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		looks := 0
		err := Until(t.Context(), "it", Stack, time.Minute, func(ctx context.Context) (bool, error) {
			looks++
			if looks == 2 {
				<-ctx.Done()
			}
			return looks > 2, ctx.Err()
		})
		if err != nil {
			t.Error(err)
		}
	})
}
