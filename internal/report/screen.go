package report

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/addonctl/addonctl/internal/safetext"
)

const (
	frameTime = 120 * time.Millisecond
	// leastLines is for a terminal that is tiny, or does not tell its height.
	leastLines = 2
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// screen keeps live lines at the foot of a terminal. What is written to it scrolls above them.
// It takes at most half of the window, since a line that leaves the window cannot be drawn again.
type screen struct {
	*mpb.Progress
	printer Printer
	// lines are changed only under Progress's lock.
	lines []*mpb.Bar

	mu         sync.Mutex
	activities []*activity
}

func newScreen(printer Printer) *screen {
	return &screen{Progress: mpb.New(mpb.WithOutput(printer.Out), mpb.WithRefreshRate(frameTime)), printer: printer}
}

func (s *screen) mostLines() int { return max(s.printer.Height/2, leastLines) }

func (s *screen) add(a *activity) (erase func()) {
	s.change(func() { s.activities = append(s.activities, a) })
	return func() {
		s.change(func() {
			s.activities = slices.DeleteFunc(s.activities, func(other *activity) bool { return other == a })
		})
	}
}

// change edits the activities, and then adds or drops a line to match.
func (s *screen) change(edit func()) {
	s.mu.Lock()
	edit()
	wanted := min(len(s.activities), s.mostLines())
	s.mu.Unlock()
	if index := len(s.lines); wanted < index {
		s.lines[wanted].Abort(true)
		s.lines = s.lines[:wanted]
	} else if wanted > index {
		line, err := s.Add(0, mpb.BarFillerFunc(func(out io.Writer, room decor.Statistics) error {
			_, err := io.WriteString(out, s.line(index, room.AvailableWidth))
			return err
		}), mpb.BarFillerTrim())
		if err == nil { // else the terminal has gone away
			s.lines = append(s.lines, line)
		}
	}
}

func (s *screen) line(index, width int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch left := len(s.activities) - index; {
	case left <= 0:
		return ""
	case left > 1 && index == s.mostLines()-1:
		return runewidth.Truncate(fmt.Sprintf("  and %d more", left), width-1, "…")
	}
	return s.draw(s.activities[index], width)
}

func (s *screen) draw(a *activity, width int) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	elapsed, text, style := time.Since(a.started), a.step, plain
	if a.health != "" {
		text, style = a.health+"; "+a.step, yellow
	}
	line := fmt.Sprintf("%c %6s %s: %s", spinner[int(elapsed/frameTime)%len(spinner)], seconds(elapsed), a.label, text)
	return s.printer.paint(style, runewidth.Truncate(safetext.Line(line), width-1, "…"))
}

func (s *screen) close() { s.Wait() }
