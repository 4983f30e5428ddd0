package report

import (
	"fmt"
	"io"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const frameTime = 120 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// screen keeps live lines at the foot of a terminal. What is written to it scrolls above them.
type screen struct {
	*mpb.Progress
	printer Printer
}

func newScreen(printer Printer) *screen {
	return &screen{mpb.New(mpb.WithOutput(printer.Out), mpb.WithRefreshRate(frameTime)), printer}
}

func (s *screen) add(a *activity) (erase func()) {
	line, err := s.Add(0, mpb.BarFillerFunc(func(out io.Writer, room decor.Statistics) error {
		_, err := io.WriteString(out, s.draw(a, room.AvailableWidth))
		return err
	}), mpb.BarFillerTrim())
	if err != nil { // the terminal has gone away
		return func() {}
	}
	return func() { line.Abort(true) }
}

func (s *screen) draw(a *activity, width int) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	elapsed, text, style := time.Since(a.started), a.step, plain
	if a.health != "" {
		text, style = a.health+"; "+a.step, yellow
	}
	line := fmt.Sprintf("%c %6s %s: %s", spinner[int(elapsed/frameTime)%len(spinner)], seconds(elapsed), a.label, text)
	return s.printer.paint(style, runewidth.Truncate(clean(line), width-1, "…"))
}

func (s *screen) close() { s.Wait() }
