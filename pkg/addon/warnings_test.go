package addon_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// warnings are those that a test's runs gave, and the texts that the test said they may or must hold.
type warnings struct {
	mu                       sync.Mutex
	given, allowed, required []string
}

func (w *warnings) record(r run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.plan != nil {
		w.given = append(w.given, r.plan.Warnings...)
		for _, change := range r.plan.Changes {
			w.given = append(w.given, change.Warnings...)
		}
	}
	if r.result != nil {
		for _, outcome := range r.result.Outcomes {
			w.given = append(w.given, outcome.Warnings...)
		}
	}
}

func (w *world) allowWarning(texts ...string) {
	w.warnings.allowed = append(w.warnings.allowed, texts...)
}

func (w *world) expectWarning(texts ...string) {
	w.allowWarning(texts...)
	w.warnings.required = append(w.warnings.required, texts...)
}

// statusWarning only repeats a status that the test itself arranged.
var statusWarning = regexp.MustCompile(`^(it|stack \S+) is [A-Z_]+([:;] |$)`)

func (w *world) checkWarnings() {
	w.Helper()
	given := slices.Compact(slices.Sorted(slices.Values(w.warnings.given)))
	for _, warning := range given {
		isAllowed := slices.ContainsFunc(w.warnings.allowed, func(text string) bool { return strings.Contains(warning, text) })
		if !isAllowed && !statusWarning.MatchString(warning) {
			w.Errorf("unexpected warning: %s", warning)
		}
	}
	for _, text := range w.warnings.required {
		if !strings.Contains(strings.Join(given, "\n"), text) {
			w.Errorf("no warning says %q:\n%s", text, strings.Join(given, "\n"))
		}
	}
}
