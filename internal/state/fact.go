package state

import (
	"fmt"
	"iter"
)

// Fact is the answer to one read. The thing is present, absent, or the read was denied.
type Fact[V any] struct {
	// Value is the zero value unless Present is set.
	Value   V
	Present bool
	Denied  *Denial
}

// Absent reports whether AWS said that the thing does not exist.
func (f Fact[V]) Absent() bool { return !f.Present && f.Denied == nil }

// Denial is the error of a read that gave no answer.
type Denial struct {
	// Message names the action, as in "iam:GetRole was denied: ...".
	Message string
	Err     error
}

func (d *Denial) Error() string { return d.Message }
func (d *Denial) Unwrap() error { return d.Err }

// Table holds the facts of one kind. The zero Table is empty.
type Table[K comparable, V any] struct {
	facts map[K]Fact[V]
}

// Get returns a fact. It panics with a NotReadError if the fact was never read, as that is a bug.
func (t *Table[K, V]) Get(key K) Fact[V] {
	fact, wasRead := t.facts[key]
	if !wasRead {
		panic(NotReadError(fmt.Sprintf("%T for %v", fact.Value, key)))
	}
	return fact
}

// IfRead returns a fact that only some runs read, or else the zero Fact.
func (t *Table[K, V]) IfRead(key K) Fact[V] { return t.facts[key] }

// Set stores a fact.
func (t *Table[K, V]) Set(key K, fact Fact[V]) {
	if t.facts == nil {
		t.facts = map[K]Fact[V]{}
	}
	t.facts[key] = fact
}

// Put stores a value that is present.
func (t *Table[K, V]) Put(key K, value V) { t.Set(key, Fact[V]{Value: value, Present: true}) }

// All yields the values that are present, in no order.
func (t *Table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, fact := range t.facts {
			if fact.Present && !yield(key, fact.Value) {
				return
			}
		}
	}
}

// Want returns a fact and true if it was read. Otherwise it adds the fact to the needs.
func (t *Table[K, V]) Want(needs *Needs, key K) (Fact[V], bool) {
	fact, wasRead := t.facts[key]
	if !wasRead {
		needs.Missing = append(needs.Missing, Need{Table: t, Key: key})
	}
	return fact, wasRead
}

// Require is like Want, for a fact that the run cannot do without. A denial ends the reading.
func (t *Table[K, V]) Require(needs *Needs, key K) (V, bool) {
	fact, wasRead := t.Want(needs, key)
	if fact.Denied != nil && needs.Denied == nil {
		needs.Denied = fact.Denied
	}
	return fact.Value, wasRead && fact.Denied == nil
}

// Need names one fact: a table of a Snapshot, and a key in it.
type Need struct{ Table, Key any }

// Needs is what must still be read into a Snapshot.
type Needs struct {
	Missing []Need
	// Denied is set if a required fact could not be read.
	Denied *Denial
}

// Met reports whether nothing is missing or denied.
func (n *Needs) Met() bool { return len(n.Missing) == 0 && n.Denied == nil }

// NotReadError names a fact that was used and never read.
type NotReadError string

func (e NotReadError) Error() string { return "bug in addonctl: it did not read the " + string(e) }
