package report

import (
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
)

// How a cluster stands towards a Kubernetes version.
const (
	ready   addon.Status = "ready"
	blocked addon.Status = "blocked"
)

// Blocks reports whether any add-on stands in the way.
func Blocks(addons []addon.Readiness) bool {
	return slices.ContainsFunc(addons, func(r addon.Readiness) bool { return r.Blocks })
}

// Readiness lists how each add-on stands towards a Kubernetes version.
func Readiness(answers []*fleet.Answer[[]addon.Readiness], kubernetes string, exitCode int) Listing {
	document := NewDocument("check", exitCode, nil, nil)
	for _, answer := range answers {
		status := ready
		if answer.Err != nil {
			status = fleet.StatusOf(answer.Err)
		} else if Blocks(answer.Value) {
			status = blocked
		}
		cluster := newClusterDocument(answer.Member, status, answer.Err)
		cluster.Addons = answer.Value
		document.Clusters = append(document.Clusters, cluster)
	}
	heading := []string{"NAME", "VERSION", "ON " + kubernetes, "SUITS BOTH", "VERDICT"}
	return Listing{Data: document, Rows: gather(answers, heading, func(_ fleet.Member, r addon.Readiness) []string {
		offered := "not offered"
		if r.Offered {
			offered = "offered"
		}
		return []string{r.Name, string(r.Version), offered, orDash(string(r.Bridge)), verdict(r)}
	})}
}

func verdict(r addon.Readiness) string {
	if !r.Blocks && r.Status != "" && r.Status != "ACTIVE" {
		return "ready, but " + r.Status
	}
	if !r.Blocks {
		return string(ready)
	}
	reasons := []string{r.Advice}
	if len(r.ValueFaults) > 0 {
		reasons = append(reasons, "its values do not fit: "+strings.Join(r.ValueFaults, "; "))
	}
	return "blocks: " + strings.TrimPrefix(strings.Join(reasons, "; "), "; ")
}
