package addon_test

import (
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func TestASoakEndsAtTheFirstFaultOrWhenItsTimeIsUp(t *testing.T) {
	for failsAfter, want := range map[time.Duration]struct {
		ok    bool
		lasts time.Duration
	}{3 * time.Minute: {false, 3 * time.Minute}, time.Hour: {true, 10 * time.Minute}} {
		inWorld(t, func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: "coredns"})
			r := w.succeeds("addons: [{name: coredns}]")
			defer time.AfterFunc(failsAfter, func() { w.prod.EditAddon("coredns", func(a *sandbox.Addon) { a.Status = "DEGRADED" }) }).Stop()
			started := time.Now()
			w.client().Watch(w.Context(), r.plan, r.result, w.applying, addon.Soak{For: 10 * time.Minute})
			w.equal("result and time", []any{r.result.OK(), time.Since(started).Round(time.Minute)}, []any{want.ok, want.lasts})
		})
	}
}
