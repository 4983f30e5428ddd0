// Package poll is the one place that waits for AWS.
package poll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
)

// Pace is the usual pause between two polls.
type Pace time.Duration

// Each pace keeps a wait's overshoot near 3% of how long its subject takes.
const (
	Stack   = Pace(time.Second)
	Rollout = Pace(2400 * time.Millisecond)
)

// StaleWindow is how long after a write a read may still show what came before.
const StaleWindow = 15 * time.Second

const (
	firstPause   = 500 * time.Millisecond
	longestPause = 15 * time.Second
)

// TimeoutError means that AWS is still working.
type TimeoutError struct {
	What  string
	After time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("timed out after %s waiting for %s", e.After, e.What)
}

// IsTimeout reports whether an error is, or wraps, a TimeoutError.
func IsTimeout(err error) bool {
	_, ok := errors.AsType[*TimeoutError](err)
	return ok
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// Retry calls try again while it fails in a way that again accepts, until
// limit has passed since the first failure. It returns the last error.
func Retry(ctx context.Context, pace Pace, limit time.Duration, again func(error) bool, try func() error) error {
	err := try()
	start, pause := time.Now(), firstPause
	for err != nil && again(err) && time.Since(start) < limit {
		if err := Sleep(ctx, min(pause, limit-time.Since(start))); err != nil {
			return err
		}
		// After minutes of waiting, a few more seconds hardly count.
		pause = min(2*pause, max(time.Duration(pace), time.Since(start)/60), longestPause)
		err = try()
	}
	return err
}

var errNotYet = errors.New("not yet")

// Until calls check until it is done, fails or times out. It keeps polling
// through an outage, since the work that it watches goes on.
func Until(ctx context.Context, what string, pace Pace, timeout time.Duration, check func(context.Context) (done bool, err error)) error {
	// The margin lets the last poll finish, and cuts it short if it hangs.
	bounded, cancel := context.WithTimeout(ctx, timeout+2*time.Second)
	defer cancel()
	unfinished := func(err error) bool { return errors.Is(err, errNotYet) || awsx.IsTransient(err) }
	err := Retry(bounded, pace, timeout, unfinished, func() error {
		done, err := check(bounded)
		if err == nil && !done {
			return errNotYet
		}
		return err
	})
	if err != nil && ctx.Err() == nil && (unfinished(err) || bounded.Err() != nil) {
		return &TimeoutError{What: what, After: timeout}
	}
	return err
}
