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
	if warning := KubeProxySkew(e.Name, target, e.cluster.Kubernetes); warning != "" {
		n.warn("%s", warning)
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
				e.fieldOrFlag("bring the file up to date", "name a newer version")+", or add --allow-downgrade")
		}
	}
	n.show(line)
}

// KubeProxySkew warns of a kube-proxy that is not of its control plane's minor version, or returns "".
func KubeProxySkew(addon string, v version.Version, kubernetes string) string {
	behind := v.MinorsBehind(kubernetes)
	if addon != apis.KubeProxy || v == "" || behind <= 0 {
		return ""
	}
	versions := "versions"
	if behind == 1 {
		versions = "version"
	}
	return fmt.Sprintf("kube-proxy %s is %d minor %s behind Kubernetes %s, and 3 is the most that is supported; move it to %s", v, behind, versions, kubernetes, kubernetes)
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

// VersionOptions are for ResolveVersion.
type VersionOptions struct {
	AllowDowngrade bool
	// Kubernetes, if set, stands in for the cluster's own version.
	Kubernetes string
}

// ResolveVersion resolves an entry's version as Build does. It returns nil, and adds to the needs, while facts are missing.
func ResolveVersion(addon apis.Addon, field string, options VersionOptions, snapshot *state.Snapshot, needs *state.Needs) *Resolved {
	p := newPlanner(Input{Options: Options{AllowDowngrade: options.AllowDowngrade}}, snapshot, needs)
	if p.cluster != nil && options.Kubernetes != "" && options.Kubernetes != p.cluster.Kubernetes {
		p.cluster = new(*p.cluster)
		p.cluster.Target = state.Target{Kubernetes: options.Kubernetes}
	}
	e := p.newAddonEntry(addon, field)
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
