package report

import (
	"fmt"
	"slices"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Migrations prints what migrate wrote into each config, and what stays on IRSA.
func (p Printer) Migrations(answers []*fleet.Answer[*addon.Migration]) {
	for _, answer := range answers {
		m := answer.Value
		moved := len(m.Addons) + len(m.ServiceAccounts)
		summary := fmt.Sprintf("%d written for pod identity, %d left on IRSA", moved, len(m.Entries)-moved)
		if len(m.Entries) == 0 {
			summary = "no entry is on IRSA"
		}
		p.line(bold, "%s in %s: %s", answer.Label(), answer.Config.Position().File, summary)
		for _, warning := range m.Warnings {
			p.prose(yellow, "  ! ", warning)
		}
		if m.AddsAgent {
			p.prose(green, "  + ", apis.PodIdentityAgent+": added, as pod identity needs it")
		}
		for _, c := range m.Entries {
			if c.WhyStays == "" {
				p.prose(yellow, "  ~ ", c.ID.String()+": moves, "+c.Note)
				continue
			}
			p.prose(plain, "  = ", c.ID.String()+": stays: "+c.WhyStays)
			p.block("      ", c.Statement)
		}
	}
	if slices.ContainsFunc(answers, func(a *fleet.Answer[*addon.Migration]) bool {
		return len(a.Value.Addons)+len(a.Value.ServiceAccounts) > 0
	}) {
		p.blank()
		var bases []string
		for _, answer := range answers {
			bases = append(bases, answer.Value.Bases...)
		}
		for _, base := range slices.Compact(slices.Sorted(slices.Values(bases))) {
			p.prose(yellow, "! ", "the base "+base+" has changed, also for any cluster that uses it and was not in this run")
		}
		p.Say("Nothing has changed in AWS. Review the file, and then run plan and update with --restart.")
	}
}
