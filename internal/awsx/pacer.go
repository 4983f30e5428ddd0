package awsx

import (
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
)

// MaxInFlight bounds the calls under way to one service, and so the connections.
const MaxInFlight = 32

const pacerID = "Pacer"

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
	call, err := l.enter(ctx)
	if err != nil {
		return out, metadata, err
	}
	out, metadata, err = next.HandleFinalize(ctx, in)
	l.leave(call, err != nil && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool())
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
		p.lanes[key] = newLane()
	}
	return p.lanes[key]
}
