package parallel

import (
	"context"
	"sync"
)

// Memo reads each key once, however many ask. A failed read is not remembered.
// The zero Memo is ready to use.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	ready     chan struct{}
	value     V
	err       error
	abandoned bool // its reader was cancelled, which says nothing of the key
}

// Get returns the key's value, calling read if no one has yet.
func (m *Memo[K, V]) Get(ctx context.Context, key K, read func() (V, error)) (V, error) {
	for {
		e, isFirst := m.claim(key)
		if isFirst {
			e.value, e.err = read()
			if e.err != nil {
				e.abandoned = ctx.Err() != nil
				m.forget(key)
			}
			close(e.ready)
			return e.value, e.err
		}
		select {
		case <-ctx.Done():
			return *new(V), ctx.Err()
		case <-e.ready:
			if !e.abandoned {
				return e.value, e.err
			}
		}
	}
}

func (m *Memo[K, V]) claim(key K) (e *entry[V], isFirst bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.entries[key]; e != nil {
		return e, false
	}
	if m.entries == nil {
		m.entries = map[K]*entry[V]{}
	}
	m.entries[key] = &entry[V]{ready: make(chan struct{})}
	return m.entries[key], true
}

func (m *Memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

// Values returns all that was read. No Get may be under way.
func (m *Memo[K, V]) Values() map[K]V {
	values := make(map[K]V, len(m.entries))
	for key, e := range m.entries {
		values[key] = e.value
	}
	return values
}
