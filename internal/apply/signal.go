package apply

import (
	"sync"
	"time"
)

// switchSignal tells other tasks that a change has switched its pods, or never will.
type switchSignal struct {
	done chan struct{}
	once sync.Once
	// switched may be read once done is closed.
	switched
}

type switched struct {
	succeeded bool
	result    switchResult
	// associationWritten is zero unless the change wrote a standalone association.
	associationWritten time.Time
}

func newSignal() *switchSignal { return &switchSignal{done: make(chan struct{})} }

// set has an effect only the first time.
func (s *switchSignal) set(how switched) {
	s.once.Do(func() {
		s.switched = how
		close(s.done)
	})
}

// wait needs no context, as every task ends when the run's does.
func (s *switchSignal) wait() (succeeded bool) {
	<-s.done
	return s.succeeded
}

func (s *switchSignal) isSet() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}
