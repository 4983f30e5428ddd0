package observe

import (
	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/state"
)

// maxReads bounds the reads of one table that are in flight, so that memory stays flat on large input.
const maxReads = 2 * awsx.MaxInFlight

// readQueue holds the reads that wait for their turn. Each table has its own line, so that a throttled service delays no other.
type readQueue struct {
	start             func(state.Need)
	lines             map[any]*readLine
	waiting, inFlight int
}

type readLine struct {
	waiting  []state.Need
	inFlight int
}

func (q *readQueue) add(need state.Need) {
	line := q.lines[need.Table]
	if line == nil {
		line = &readLine{}
		q.lines[need.Table] = line
	}
	line.waiting = append(line.waiting, need)
	q.waiting++
	q.advance(line)
}

func (q *readQueue) finish(need state.Need) {
	line := q.lines[need.Table]
	line.inFlight--
	q.inFlight--
	q.advance(line)
}

func (q *readQueue) advance(line *readLine) {
	if len(line.waiting) == 0 || line.inFlight == maxReads {
		return
	}
	q.start(line.waiting[0])
	line.waiting, line.inFlight = line.waiting[1:], line.inFlight+1
	q.waiting, q.inFlight = q.waiting-1, q.inFlight+1
}
