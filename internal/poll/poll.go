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

// Each pace keeps a wait's overshoot near 2% of how long its subject takes.
const (
	// Brief is for what takes only seconds.
	Brief   = Pace(200 * time.Millisecond)
	Stack   = Pace(500 * time.Millisecond)
	Rollout = Pace(1200 * time.Millisecond)
)

// StaleWindow is how long after a write a read may still show what came before.
const StaleWindow = 15 * time.Second

const (
	firstPause   = 500 * time.Millisecond
	longestPause = 20 * time.Second
	// patience is the part of a long wait that a pause may take, since a few more seconds then hardly count.
	patience = 150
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

// pauses returns the function that sleeps between two tries, for at most what is left.
func (p Pace) pauses() pause {
	next := min(firstPause, time.Duration(p))
	return func(ctx context.Context, waited, left time.Duration) error {
		defer func() { next = min(2*next, max(time.Duration(p), waited/patience), longestPause) }()
		return Sleep(ctx, min(next, left))
	}
}

type pause func(ctx context.Context, waited, left time.Duration) error

// Retry calls try again while it fails in a way that again accepts, until
// limit has passed since the first failure. It returns the last error.
func Retry(ctx context.Context, pace Pace, limit time.Duration, again func(error) bool, try func() error) error {
	return retry(ctx, pace.pauses(), limit, again, try)
}

func retry(ctx context.Context, sleep pause, limit time.Duration, again func(error) bool, try func() error) error {
	err := try()
	for start := time.Now(); err != nil && again(err) && time.Since(start) < limit; err = try() {
		if err := sleep(ctx, time.Since(start), limit-time.Since(start)); err != nil {
			return err
		}
	}
	return err
}

var errNotYet = errors.New("not yet")

// Check reports whether a wait is over.
type Check func(context.Context) (done bool, err error)

// Until calls check until it is done, fails or times out. It keeps polling
// through an outage, since the work that it watches goes on.
func Until(ctx context.Context, what string, pace Pace, timeout time.Duration, check Check) error {
	return until(ctx, what, pace.pauses(), timeout, check)
}

// margin lets the last poll finish, and cuts it short if it hangs.
const margin = 2 * time.Second

func until(ctx context.Context, what string, sleep pause, timeout time.Duration, check Check) error {
	bounded, cancel := context.WithTimeout(ctx, timeout+margin)
	defer cancel()
	unfinished := func(err error) bool { return errors.Is(err, errNotYet) || awsx.IsTransient(err) }
	polling := bounded // the first look is part of the work, and later ones give way to that
	err := retry(bounded, sleep, timeout, unfinished, func() error {
		done, err := check(polling)
		polling = awsx.ForPoll(bounded)
		if err == nil && !done {
			return errNotYet
		}
		return err
	})
	if err != nil && ctx.Err() == nil && bounded.Err() != nil { // the poll may have spent its time in our own queue
		last, cancel := context.WithTimeout(awsx.ForAll(ctx), margin)
		defer cancel()
		if done, err := check(last); done && err == nil {
			return nil
		}
	}
	if err != nil && ctx.Err() == nil && (unfinished(err) || bounded.Err() != nil) {
		return &TimeoutError{What: what, After: timeout}
	}
	return err
}
