package report

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/addonctl/addonctl/pkg/addon"
)

func TestALogHasALineForEachEventAndAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		progress := NewProgress(Printer{Out: &log}, Normal)
		progress.Event(addon.Event{Kind: addon.Step, Name: "coredns", Text: "updating"})
		progress.Debug("not at this verbosity")
		time.Sleep(45 * time.Second)
		progress.Event(addon.Event{Kind: addon.Health, Name: "coredns", Text: "100%s \x1b[2J\nunready"})
		time.Sleep(20 * time.Second)
		progress.Event(addon.Event{Kind: addon.Done, Name: "coredns", Outcome: &addon.Outcome{Status: addon.Changed, Elapsed: 65 * time.Second}})
		time.Sleep(time.Minute)
		progress.Pause()

		var lines []string
		for line := range strings.Lines(log.String()) {
			lines = append(lines, strings.TrimSpace(line[len(time.TimeOnly):]))
		}
		want := []string{
			"coredns: updating", "still working: coredns (updating, 30s)", `coredns: 100%s \x1b[2J unready`,
			"still working: coredns (updating, 1m0s)", "coredns: changed in 1m5s",
		}
		if difference := cmp.Diff(want, lines); difference != "" {
			t.Error(difference)
		}
	})
}

func TestALiveLineFitsTheTerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := &activity{label: "coredns", started: time.Now().Add(-time.Minute), step: "updating", health: "DEGRADED: too few replicas are ready"}
		if got, want := (&screen{}).draw(busy, 50), "⠋   1m0s coredns: DEGRADED: too few replicas are…"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestLiveLinesTakeAtMostHalfOfTheWindow(t *testing.T) {
	s := &screen{printer: Printer{Height: 24}, activities: make([]*activity, 80)}
	if got, want := s.line(s.mostLines()-1, 80), "  and 69 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
