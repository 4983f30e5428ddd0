package awsx

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// MaxInFlight bounds the calls under way to one service, and so the connections.
const MaxInFlight = 32

const (
	pacerID    = "Pacer"
	lowestRate = 1.0
	slowDown   = 0.7 // the rate's factor on being throttled
	speedUp    = 0.1 // what each success adds to it, which makes 10% a second
)

// Pacer holds one account's rate limiters, one for each region and service.
// AWS publishes no rates, so each starts unlimited and learns from throttling.
type Pacer struct {
	mu    sync.Mutex
	lanes map[laneKey]*lane
}

type laneKey struct{ region, service string }

// Attach returns a config whose calls wait their turn with the Pacer.
func (p *Pacer) Attach(config aws.Config) aws.Config {
	config.APIOptions = append(slices.Clip(config.APIOptions), func(stack *middleware.Stack) error {
		_, attached := stack.Finalize.Get(pacerID)
		if _, isSent := stack.Finalize.Get("Signing"); attached || !isSent {
			return nil
		}
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc(pacerID, p.pace), "Signing", middleware.Before)
	})
	return config
}

func (p *Pacer) pace(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
	l := p.lane(laneKey{awsmiddleware.GetRegion(ctx), awsmiddleware.GetServiceID(ctx)})
	if err := l.enter(ctx); err != nil {
		return out, metadata, err
	}
	sent := time.Now()
	out, metadata, err = next.HandleFinalize(ctx, in)
	l.leave(sent, err != nil && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool())
	return out, metadata, err
}

func (p *Pacer) lane(key laneKey) *lane {
	if key.service == "IAM" {
		key.region = "" // IAM is global
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lanes == nil {
		p.lanes = map[laneKey]*lane{}
	}
	if p.lanes[key] == nil {
		p.lanes[key] = &lane{limiter: rate.NewLimiter(rate.Inf, 1), head: make(chan struct{}, 1), inFlight: make(chan struct{}, MaxInFlight)}
	}
	return p.lanes[key]
}

type lane struct {
	limiter  *rate.Limiter
	head     chan struct{} // only the first in line holds a reservation, so a new rate applies at once
	inFlight chan struct{}

	mu       sync.Mutex
	slowedAt time.Time
	recent   []time.Time // the last second's successes, until the first throttling
}

func (l *lane) enter(ctx context.Context) error {
	select {
	case l.head <- struct{}{}:
		defer func() { <-l.head }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if delay := l.limiter.Reserve().Delay(); delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case l.inFlight <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lane) leave(sent time.Time, throttled bool) {
	<-l.inFlight
	l.mu.Lock()
	defer l.mu.Unlock()
	now, current := time.Now(), float64(l.limiter.Limit())
	if l.slowedAt.IsZero() {
		for len(l.recent) > 0 && now.Sub(l.recent[0]) > time.Second {
			l.recent = l.recent[1:]
		}
		current = float64(len(l.recent) + len(l.inFlight))
	}
	switch {
	case throttled && sent.After(l.slowedAt): // calls sent before the last cut say nothing of the new rate
		l.slowedAt = now
		l.limiter.SetLimit(rate.Limit(max(current*slowDown, lowestRate)))
	case throttled:
	case l.slowedAt.IsZero():
		l.recent = append(l.recent, now)
	default:
		l.limiter.SetLimit(rate.Limit(current + max(speedUp, 1/current)))
	}
}
