package addon

import (
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/version"
)

// route is the versions that an add-on passes through. The last is its target.
type route []version.Version

func (r route) target() version.Version { return r[len(r)-1] }

// route resolves the entry's version. If that is refused it returns the
// nearest thing, so that the entry's other faults are still found.
func (e *entry) route(notes *diff.Notes) route {
	installed, offer := e.live().Version, e.listing.Offer
	spec, _ := version.ParseSpec(e.Version) // validation has passed it
	target, err := offer.Resolve(spec, installed)
	if err != nil {
		notes.Refuse(e.field+".version", fmt.Sprintf("%v for %s on Kubernetes %s", err, e.Name, e.cluster.Kubernetes), e.whatIsOffered())
		if installed == "" {
			return route{e.standIn()}
		}
		return route{installed}
	}
	if target == installed {
		if !offer.Has(installed) {
			notes.Warn("%s is installed but no longer offered for Kubernetes %s", installed, e.cluster.Kubernetes)
		}
		return route{target}
	}

	var stops route
	if movesOneMinor(e.Name) && !e.installs() {
		stops = offer.MinorsBetween(installed, target)
	}
	line := diff.Between("version", "", string(installed), string(target))
	if len(stops) > 0 {
		line.Note = "through " + strings.Trim(fmt.Sprint(stops), "[]")
	}
	if target.Below(installed) {
		line.Risk = diff.Downgrade
		if !e.options.AllowDowngrade && !spec.IsRevert(installed) {
			notes.Refuse(e.field+".version", fmt.Sprintf("this would downgrade %s from %s to %s", e.Name, installed, target),
				"bring the file up to date, or add --allow-downgrade")
		}
	}
	notes.Add(line)
	return append(stops, target)
}

func (e *entry) whatIsOffered() string {
	if len(e.listing.Versions) == 0 {
		return "nothing is offered: leave version out to keep what is installed"
	}
	return fmt.Sprintf("offered: %s (addonctl versions lists every build)", e.listing.Offer)
}
