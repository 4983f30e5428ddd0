package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// route is the versions that an add-on passes through. The last is its target.
type route []version.Version

func (r route) target() version.Version { return r[len(r)-1] }

// findRoute resolves the entry's version. If that fails it still returns a route, so that the entry's other faults are found.
func (e *addonEntry) findRoute() (route, error) {
	installed := e.live().Version
	spec, _ := version.ParseSpec(e.Version) // validation has passed it
	target, err := e.listing.Resolve(spec, installed)
	switch {
	case err != nil:
		return route{cmp.Or(installed, e.fallbackVersion())}, err
	case movesOneMinor(e.Name) && !e.installs():
		return append(e.listing.MinorsBetween(installed, target), target), nil
	}
	return route{target}, nil
}

// checkKnown refuses a name that is neither installed nor offered.
func (e *addonEntry) checkKnown(n *notes) bool {
	if e.isUnknown() {
		problem := UnknownAddon(e.Name, e.cluster.Kubernetes, e.snapshot.OfferedNames.Get(e.cluster.Kubernetes).Value)
		n.refuse(e.field+".name", problem.Message, problem.Remedy)
	}
	return !e.isUnknown()
}

// UnknownAddon is the refusal of a name that is not among those offered. kubernetes may be "".
func UnknownAddon(name, kubernetes string, offered []string) apis.Problem {
	problem := apis.Problem{Message: "EKS offers no add-on " + name, Remedy: "addonctl utils describe-addon-versions lists them all"}
	if kubernetes != "" {
		problem.Message += " for Kubernetes " + kubernetes
	}
	if closest := suggest.Closest(name, offered); closest != "" {
		problem.Remedy = "did you mean " + closest + "?"
	}
	return problem
}

func (e *addonEntry) explainRoute(n *notes) {
	installed, target := e.live().Version, e.route.target()
	if e.routeErr != nil {
		remedy := fmt.Sprintf("offered: %s (addonctl versions lists every build)", e.listing.Offer)
		if len(e.listing.Versions) == 0 {
			remedy = "nothing is offered: leave version out to keep what is installed"
		}
		n.refuse(e.field+".version", fmt.Sprintf("%v for %s on Kubernetes %s", e.routeErr, e.Name, e.cluster.Kubernetes), remedy)
		return
	}
	if target == installed {
		if !e.listing.Has(installed) {
			n.warn("%s is installed but no longer offered for Kubernetes %s", installed, e.cluster.Kubernetes)
		}
		return
	}
	line := lineBetween("version", "", string(installed), string(target))
	if len(e.route) > 1 {
		line.Note = "through " + strings.Trim(fmt.Sprint(e.route[:len(e.route)-1]), "[]")
	}
	if target.Below(installed) {
		line.Risk = Downgrade
		spec, _ := version.ParseSpec(e.Version)
		if !e.Options.AllowDowngrade && !spec.IsRevert(installed) {
			n.refuse(e.field+".version", fmt.Sprintf("this would downgrade %s from %s to %s", e.Name, installed, target),
				"bring the file up to date, or add --allow-downgrade")
		}
	}
	n.show(line)
}

// Resolved is the version that an entry means, with what it was resolved from.
type Resolved struct {
	Version version.Version
	// Installed is empty if the add-on is not installed.
	Installed *state.Addon
	Offer     version.Offer
	// Namespace is where its pods run.
	Namespace string
	// Problems are those that a plan would have with the version.
	Problems apis.Problems
}

// ResolveVersion resolves an entry's version as Build does. It returns nil, and adds to the needs, while facts are missing.
func ResolveVersion(addon apis.Addon, field string, allowDowngrade bool, snapshot *state.Snapshot, needs *state.Needs) *Resolved {
	e := newPlanner(Input{Options: Options{AllowDowngrade: allowDowngrade}}, snapshot, needs).newAddonEntry(addon, field)
	if !e.resolveVersion() {
		return nil
	}
	resolved := &Resolved{Installed: e.live(), Offer: e.listing.Offer, Namespace: e.namespace()}
	var n notes
	if e.checkKnown(&n) {
		e.explainRoute(&n)
		resolved.Version = e.route.target()
	}
	resolved.Problems = n.problems
	return resolved
}
