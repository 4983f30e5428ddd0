package awsx

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
)

// priority decides which call goes first when not all can: polls last, and before them the longest and then the oldest job.
type priority struct {
	isPoll bool
	length int
	job    int64
}

type priorityKey struct{}

var jobs atomic.Int64

// NewJob returns a context whose calls go before those of later jobs, so that each job moves on to its next service early.
// length is a guess, in any unit, at how long AWS takes over the job.
func NewJob(ctx context.Context, length int) context.Context {
	return context.WithValue(ctx, priorityKey{}, priority{length: length, job: jobs.Add(1)})
}

// ForPoll returns a context whose calls wait until no other kind does.
func ForPoll(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, priority{isPoll: true})
}

// AfterJobs returns a context whose calls go after those of every job, in the order in which they come.
// Callers then reach a read that they can share at about the same time.
func AfterJobs(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, priority{length: -1})
}

// ForAll returns a context whose calls go first, as many jobs wait for them.
func ForAll(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, priority{length: math.MaxInt})
}

func priorityOf(ctx context.Context) priority {
	p, _ := ctx.Value(priorityKey{}).(priority)
	return p
}

func (p priority) compare(other priority) int {
	switch {
	case p.isPoll == other.isPoll:
		return cmp.Or(cmp.Compare(other.length, p.length), cmp.Compare(p.job, other.job))
	case p.isPoll:
		return 1
	}
	return -1
}
