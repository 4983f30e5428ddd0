package report

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/addonctl/addonctl/internal/safetext"
	"github.com/addonctl/addonctl/pkg/addon"
)

const heartbeat = 30 * time.Second

// Progress draws events: a live line for each change on a terminal, and in a
// log a line for each event and a heartbeat. It is safe for concurrent use.
type Progress struct {
	printer Printer
	isLive  bool
	// NameClusters puts the cluster on each line. Set it before the first event.
	NameClusters bool

	mu     sync.Mutex
	active map[string]*activity
	screen *screen
	beat   *time.Timer
}

// activity is a change under way. Its own lock lets the screen read it while Progress is busy.
type activity struct {
	mu           sync.Mutex
	label        string
	started      time.Time
	step, health string
	erase        func()
}

// NewProgress returns progress for stderr, which may be a terminal.
func NewProgress(stderr Printer, verbosity int) *Progress {
	setUpLog(verbosity)
	return &Progress{printer: stderr, isLive: stderr.Width > 0 && verbosity >= Normal, active: map[string]*activity{}}
}

// Event shows one event.
func (p *Progress) Event(event addon.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	label := event.Name
	if p.NameClusters {
		label = event.Cluster + "/" + event.Name
	}
	switch event.Kind {
	case addon.Step:
		p.activity(label).set(func(a *activity) { a.step = event.Text })
		if !p.isLive {
			p.log(plain, "%s: %s", label, event.Text)
		}
	case addon.Health:
		p.activity(label).set(func(a *activity) { a.health = event.Text })
		if event.Text != "" {
			p.log(yellow, "%s: %s", label, event.Text)
		}
	case addon.Warning:
		p.log(yellow, "%s: %s", label, event.Text)
	case addon.Done:
		p.activity(label).erase()
		delete(p.active, label)
		if p.isLive && p.NameClusters && event.Outcome.Status.OK() { // a fleet's table counts these
			return
		}
		text := ending(event.Outcome)
		if p.isLive { // the summary is a glance away
			text = word(event.Outcome)
		}
		p.log(markOf(event.Outcome.Status).color, "%s: %s", label, text)
	}
}

// Reading shows that a fleet is being read, which can take a while, until the next Pause.
func (p *Progress) Reading(clusters int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if clusters > 1 {
		p.activity(count(clusters, "cluster")).set(func(a *activity) { a.step = "reading" })
	}
}

// Soaking shows that a wave is being watched, until the next Pause.
func (p *Progress) Soaking(wave int, duration time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	label, text := fmt.Sprint("wave ", wave), fmt.Sprintf("watching for %s that its add-ons stay healthy", duration)
	p.activity(label).set(func(a *activity) { a.step = text })
	if !p.isLive {
		p.log(plain, "%s: %s", label, text)
	}
}

// Debug shows a line at the highest verbosity.
func (p *Progress) Debug(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log(faint, "%s", text)
}

// Pause gives the terminal back, so that results can be printed. The next event resumes.
func (p *Progress) Pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.screen != nil {
		for _, a := range p.active {
			a.erase()
		}
		p.screen.close()
	}
	if p.beat != nil {
		p.beat.Stop()
	}
	p.screen, p.beat = nil, nil
	clear(p.active)
}

func (p *Progress) log(c color, format string, args ...any) {
	out := p.printer.Out
	if p.screen != nil {
		out = p.screen
	}
	logLine(out, c, p.printer.paint(c, safetext.Line(fmt.Sprintf(format, args...))))
}

func (p *Progress) activity(label string) *activity {
	if a := p.active[label]; a != nil {
		return a
	}
	a := &activity{label: label, started: time.Now(), erase: func() {}}
	p.active[label] = a
	switch {
	case p.isLive:
		if p.screen == nil {
			p.screen = newScreen(p.printer)
		}
		a.erase = p.screen.add(a)
	case p.beat == nil:
		p.beat = time.AfterFunc(heartbeat, p.stillWorking)
	}
	return a
}

func (a *activity) set(change func(*activity)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(a)
}

func (p *Progress) stillWorking() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.beat == nil {
		return
	}
	var busy []string
	for _, label := range slices.Sorted(maps.Keys(p.active)) {
		a := p.active[label]
		busy = append(busy, fmt.Sprintf("%s (%s, %s)", label, a.step, seconds(time.Since(a.started))))
	}
	if len(busy) > 0 {
		p.log(plain, "still working: %s", some(busy))
	}
	p.beat.Reset(heartbeat)
}
