package poll

import (
	"context"
	"sync/atomic"
	"time"
)

// The group looks every lastPause if one wait is left, and pausePerWait later for each other one.
const (
	lastPause    = 450 * time.Millisecond
	pausePerWait = 300 * time.Millisecond
	// looksAfterEnd is how many follow at once when a wait ends, since others may have ended with it.
	looksAfterEnd = 2
)

// Group is one polling budget for waits that all have to end, and that nothing follows. Only the last one's end counts,
// so they take turns: seldom while there are many, and often when one is left.
type Group struct {
	waits atomic.Int64
	// turn is held by the wait that looks next. Each value in ended lets one look at once.
	turn, ended chan struct{}
}

// NewGroup returns a group for up to size waits.
func NewGroup(size int) *Group {
	return &Group{turn: make(chan struct{}, 1), ended: make(chan struct{}, size)}
}

// Until is like the function of that name, for work that has only just begun.
func (g *Group) Until(ctx context.Context, what string, timeout time.Duration, check Check) error {
	g.waits.Add(1)
	defer g.leave()
	hasPaused := false
	return until(ctx, what, g.pause, timeout, func(ctx context.Context) (bool, error) {
		if !hasPaused {
			hasPaused = true
			return false, nil
		}
		return check(ctx)
	})
}

func (g *Group) leave() {
	for range min(g.waits.Add(-1), looksAfterEnd) {
		select {
		case g.ended <- struct{}{}:
		default:
		}
	}
}

func (g *Group) pause(ctx context.Context, waited, left time.Duration) error {
	longest, cancel := context.WithTimeout(ctx, min(longestPause, left))
	defer cancel()
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-longest.Done():
		return ctx.Err()
	}
	select {
	case <-time.After(max(lastPause+time.Duration(g.waits.Load()-1)*pausePerWait, waited/patience)):
	case <-g.ended:
	case <-longest.Done():
	}
	return ctx.Err()
}
