package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/view"
	"github.com/addonctl/addonctl/pkg/addon"
)

// How a cluster stands towards a Kubernetes version.
const (
	ready   addon.Status = "ready"
	blocked addon.Status = "blocked"
)

type upgrades = []*fleet.Answer[*addon.Upgrade]

// Blocks reports whether any add-on stands in the way.
func Blocks(upgrade *addon.Upgrade) bool {
	return slices.ContainsFunc(upgrade.Addons, func(r addon.Readiness) bool { return r.Blocks })
}

func upgradeStatus(answer *fleet.Answer[*addon.Upgrade]) addon.Status {
	switch {
	case answer.Err != nil:
		return fleet.StatusOf(answer.Err)
	case Blocks(answer.Value):
		return blocked
	}
	return ready
}

// Readiness lists how each add-on stands towards a Kubernetes version, and ends a fleet with a summary.
func Readiness(answers upgrades, kubernetes string, exitCode int) Listing {
	document := NewDocument("check", exitCode, nil, nil)
	var addons []*fleet.Answer[[]addon.Readiness]
	var notes []string
	summary := [][]string{{"CLUSTER", "KUBERNETES", "STATUS", "BEFORE", "AFTER"}}
	for _, answer := range answers {
		cluster, upgrade := newClusterDocument(answer.Member, upgradeStatus(answer), answer.Err), cmp.Or(answer.Value, &addon.Upgrade{})
		cluster.Kubernetes, cluster.Addons, cluster.Warnings = upgrade.From, upgrade.Addons, upgrade.Warnings
		document.Clusters = append(document.Clusters, cluster)
		addons = append(addons, &fleet.Answer[[]addon.Readiness]{Member: answer.Member, Value: upgrade.Addons})
		summary = append(summary, []string{answer.Label(), orDash(upgrade.From), string(cluster.Status), movingAt(upgrade, view.Before), movingAt(upgrade, view.After)})
		for _, warning := range upgrade.Warnings {
			notes = append(notes, answer.Label()+": "+warning)
		}
	}
	heading := []string{"NAME", "INSTALLED", "VERSION", "ON " + kubernetes, "SUITS BOTH", "MOVES", "VERDICT"}
	listing := Listing{Data: document, Notes: notes, Rows: gather(addons, heading, func(_ fleet.Member, r addon.Readiness) []string {
		offered := "not offered"
		if r.Offered {
			offered = "offered"
		}
		return []string{r.Name, orDash(string(r.Installed)), string(r.Version), offered, orDash(string(r.Bridge)), orDash(string(r.When)), verdict(r)}
	})}
	if len(answers) > 1 {
		listing.More = [][][]string{summary}
	}
	return listing
}

func movingAt(upgrade *addon.Upgrade, when view.When) string {
	var names []string
	for _, r := range upgrade.Addons {
		if r.When == when {
			names = append(names, r.Name)
		}
	}
	return orDash(strings.Join(names, ", "))
}

func verdict(r addon.Readiness) string {
	text := string(ready)
	if r.Blocks {
		reasons := []string{r.Advice}
		if len(r.ValueFaults) > 0 {
			reasons = append(reasons, "its values do not fit: "+strings.Join(r.ValueFaults, "; "))
		}
		return "blocks: " + strings.TrimPrefix(strings.Join(reasons, "; "), "; ")
	}
	if r.Status != "" && r.Status != "ACTIVE" {
		text += ", but " + r.Status
	}
	if r.When == view.After {
		text += "; move to " + string(r.To) + " after the control plane"
	}
	return text
}
