package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// Cache shares reads among goroutines. At most one read of a key runs at a time. The zero Cache is ready to use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	// started and finished count reads, so that a caller can tell which came after its call.
	started, finished atomic.Int64
	// callers counts those in Share. The cache's lock guards it.
	callers int

	lock  chan struct{} // guards the fields below, and can be waited for with a context
	value V
	err   error
	valid bool
}

// Get returns the last value that was read, or reads one. An error is shared only with the callers that waited for it.
func (c *Cache[K, V]) Get(ctx context.Context, key K, read func() (V, error)) (V, error) {
	e := c.entry(key)
	finished := e.finished.Load()
	return e.get(ctx, read, func() bool { return e.err == nil || e.finished.Load() > finished })
}

// Refresh returns the result of a read that began after Refresh was called. Callers that wait together share one.
func (c *Cache[K, V]) Refresh(ctx context.Context, key K, read func() (V, error)) (V, error) {
	e := c.entry(key)
	started := e.started.Load()
	return e.get(ctx, read, func() bool { return e.started.Load() > started })
}

// Share is like Refresh, but keeps no value in memory once the last caller that waited for it has returned.
func (c *Cache[K, V]) Share(ctx context.Context, key K, read func() (V, error)) (V, error) {
	c.mu.Lock()
	e := c.entryLocked(key)
	e.callers++
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		e.callers--
		if e.callers == 0 {
			delete(c.entries, key)
		}
	}()
	return c.Refresh(ctx, key, read)
}

// Put stores a value that is already known. No other call may be using the key.
func (c *Cache[K, V]) Put(key K, value V) {
	e := c.entry(key)
	e.value, e.err, e.valid = value, nil, true
}

func (c *Cache[K, V]) entry(key K) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entryLocked(key)
}

func (c *Cache[K, V]) entryLocked(key K) *entry[V] {
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if c.entries[key] == nil {
		c.entries[key] = &entry[V]{lock: make(chan struct{}, 1)}
	}
	return c.entries[key]
}

func (e *entry[V]) get(ctx context.Context, read func() (V, error), isRecentEnough func() bool) (V, error) {
	select {
	case e.lock <- struct{}{}:
		defer func() { <-e.lock }()
	case <-ctx.Done():
		return *new(V), ctx.Err()
	}
	if !e.valid || !isRecentEnough() {
		e.started.Add(1)
		e.value, e.err = read()
		e.valid = e.err == nil || ctx.Err() == nil // one caller's cancellation says nothing about the key
		e.finished.Add(1)
	}
	return e.value, e.err
}
