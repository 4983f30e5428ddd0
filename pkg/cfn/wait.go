package cfn

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/poll"
)

const (
	// manyWaits is how many there are when one listing of all stacks gets cheaper than a read of each.
	manyWaits = 20
	// A listing stands for this many times as long as it took, since one of a large account is slow.
	listingLife = 3
)

// Waits is what the waits for the stacks of one account and region share. The zero value is ready to use.
type Waits struct {
	count    atomic.Int64
	isDenied atomic.Bool
	listings parallel.Cache[struct{}, listing]
}

type listing struct {
	byID           map[string]*Stack
	began, expires time.Time
}

// WaitUntilIdle waits until a stack is no longer busy. It returns nil if the stack is gone. Protected may be false in any case.
func (c Client) WaitUntilIdle(ctx context.Context, name, id string) (*Stack, error) {
	return c.await(ctx, name, id, func(stack *Stack) bool { return stack == nil || !stack.Busy() })
}

func (c Client) await(ctx context.Context, name, id string, done func(*Stack) bool) (stack *Stack, err error) {
	c.Waits = cmp.Or(c.Waits, &Waits{})
	c.Waits.count.Add(1)
	defer c.Waits.count.Add(-1)
	began := time.Now()
	err = poll.Until(ctx, "stack "+name, poll.Stack, c.Timeout, func(ctx context.Context) (bool, error) {
		if c.Waits.count.Load() >= manyWaits && !c.Waits.isDenied.Load() {
			recent := c.recentListing(ctx)
			if recent.byID != nil && recent.began.Before(began) {
				return false, nil
			}
			if stack = recent.byID[id]; stack != nil {
				return done(stack), nil
			}
		}
		// A listing can miss a stack as its pages shift, so only this shows that one is gone.
		stack, err = c.Describe(ctx, id)
		return err == nil && done(stack), err
	})
	return stack, err
}

// recentListing is empty if the stacks could not be listed.
func (c Client) recentListing(ctx context.Context) listing {
	read := func() (listing, error) {
		found := listing{byID: map[string]*Stack{}, began: time.Now()}
		all, err := c.All(awsx.ForAll(ctx))
		if err != nil {
			c.Waits.isDenied.Store(awsx.IsDenied(err))
			return listing{}, err
		}
		for _, stack := range all {
			found.byID[stack.ID] = stack
		}
		found.expires = time.Now().Add(max(listingLife*time.Since(found.began), time.Duration(poll.Stack)))
		return found, nil
	}
	recent, err := c.Waits.listings.Get(ctx, struct{}{}, read)
	if err == nil && time.Now().After(recent.expires) {
		recent, _ = c.Waits.listings.Refresh(ctx, struct{}{}, read)
	}
	return recent
}
