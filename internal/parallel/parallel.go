// Package parallel runs reads side by side and shares their answers.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// width bounds the goroutines of one fan-out, so memory stays flat on large input.
const width = 32

// Map calls f for each item and returns the results in order. It stops at the first error.
func Map[T, R any](ctx context.Context, items []T, f func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = f(ctx, item)
			}
			return err
		})
	}
	return results, group.Wait()
}

// Each is Map for calls that have no result.
func Each[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	_, err := Map(ctx, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, f(ctx, item) })
	return err
}

// Do runs different calls side by side.
func Do(ctx context.Context, calls ...func(context.Context) error) error {
	return Each(ctx, calls, func(ctx context.Context, call func(context.Context) error) error { return call(ctx) })
}
