package parallel

import (
	"context"
	"sync/atomic"
	"time"
)

// maxAge is how long an answer is reused at most, whatever its Mark.
const maxAge = 30 * time.Second

// Fresh shares a costly read among callers, yet gives each an answer that was
// read after a moment of its choosing.
type Fresh[V any] struct {
	read    func(context.Context) (V, error)
	started atomic.Int64

	turn   chan struct{} // guards the fields below
	serial Mark
	readAt time.Time
	value  V
}

// Mark is a moment, counted in reads begun.
type Mark int64

// NewFresh wraps a read.
func NewFresh[V any](read func(context.Context) (V, error)) *Fresh[V] {
	return &Fresh[V]{read: read, turn: make(chan struct{}, 1)}
}

// Mark returns the present moment.
func (f *Fresh[V]) Mark() Mark { return Mark(f.started.Load()) }

// Get returns the result of a read that began after since.
func (f *Fresh[V]) Get(ctx context.Context, since Mark) (V, error) {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	if f.serial > since && time.Since(f.readAt) < maxAge {
		return f.value, nil
	}
	serial := Mark(f.started.Add(1))
	value, err := f.read(ctx)
	if err == nil {
		f.value, f.serial, f.readAt = value, serial, time.Now()
	}
	return value, err
}
