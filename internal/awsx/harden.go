// Package awsx prepares the SDK for unattended runs: it retries, limits its
// rate, gives up on a hung connection, and explains its errors.
package awsx

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
)

const (
	maxAttempts    = 10
	firstBackoff   = 100 * time.Millisecond
	longestBackoff = 5 * time.Second
	attemptTimeout = 15 * time.Second
	// attemptsIfExpired is enough for credentials that can be renewed.
	attemptsIfExpired = 3
)

// Harden returns a config whose calls survive faults. They are paced by a
// Pacer of their own unless one is already attached.
func Harden(config aws.Config) aws.Config {
	config.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = maxAttempts
			o.RateLimiter = ratelimit.None // the Pacer holds calls back; a retry quota would fail them
			o.Backoff = retry.BackoffDelayerFunc(backoff)
		})
	}
	config = new(Pacer).Attach(config)
	config.APIOptions = append(slices.Clip(config.APIOptions), BoundAttempts)
	return config
}

// BoundAttempts makes a client give up on an attempt that hangs, and try again.
func BoundAttempts(stack *middleware.Stack) error {
	const id = "AttemptTimeout"
	if _, isBound := stack.Finalize.Get(id); isBound {
		return nil
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc(id, boundAttempt), middleware.After)
}

func backoff(attempt int, err error) (time.Duration, error) {
	if IsExpired(err) && attempt >= attemptsIfExpired {
		return 0, err
	}
	ceiling := min(firstBackoff<<min(attempt, maxAttempts), longestBackoff)
	return ceiling/4 + rand.N(ceiling*3/4), nil
}

type hungError struct{}

func (hungError) Error() string        { return "no answer within " + attemptTimeout.String() }
func (hungError) RetryableError() bool { return true }

func boundAttempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	attempt, cancel := context.WithTimeoutCause(ctx, attemptTimeout, hungError{})
	defer cancel()
	out, metadata, err := next.HandleFinalize(attempt, in)
	if err != nil && errors.Is(context.Cause(attempt), hungError{}) {
		err = hungError{}
	}
	return out, metadata, err
}
