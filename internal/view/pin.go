package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// PinOptions say which versions pin writes. The zero value is those that update would resolve.
type PinOptions struct {
	// To is "latest" or "default", to move forward to that.
	To string
	// From, unless nil, holds the versions to take, by add-on. Other add-ons are left.
	From map[string]string
	// Names, unless empty, are the add-ons to pin.
	Names []string
	plan.VersionOptions
}

// Pin is the version for one add-on of one cluster.
type Pin struct {
	Version version.Version
	// Others are all that would do for this cluster, best first. They count where several clusters share the entry.
	Others []version.Version
	// IsEarly says that the cluster's own Kubernetes version does not offer it.
	IsEarly bool
}

// Pins returns the version for each of a config's add-ons that the options cover.
func Pins(s *state.Snapshot, needs *state.Needs, config *apis.ClusterConfig, options PinOptions) (map[string]Pin, error) {
	pins := map[string]Pin{}
	var problems apis.Problems
	for i, entry := range config.Addons {
		if len(options.Names) > 0 && !slices.Contains(options.Names, entry.Name) || options.From != nil && options.From[entry.Name] == "" {
			continue
		}
		pinned, _ := version.ParseSpec(entry.Version)
		entry.Version = cmp.Or(options.From[entry.Name], options.To, entry.Version)
		// Pinning a range that goes down would turn a refused downgrade into an accepted revert.
		resolving := options.VersionOptions
		resolving.AllowDowngrade = resolving.AllowDowngrade || pinned.Exact() != "" && options.From == nil
		resolved := plan.ResolveVersion(entry, apis.AddonField(i), resolving, s, needs)
		here, _ := s.Listings.Require(needs, state.ListingKey{Addon: entry.Name, Target: s.Cluster().Target})
		if resolved == nil || here == nil {
			continue
		}
		pin, lowest := Pin{Version: resolved.Version}, resolved.Installed.Version
		if options.To != "" && lowest.Below(pinned.Exact()) { // a pin may be ahead of the cluster
			lowest = pinned.Exact()
		}
		if options.To != "" && pin.Version.Below(lowest) {
			pin.Version = lowest
		}
		pin.IsEarly = !here.Has(pin.Version) && pin.Version != resolved.Installed.Version
		pin.Others = othersThatDo(entry.Version, pin.Version, lowest, resolved.Offer)
		problems, pins[entry.Name] = append(problems, resolved.Problems...), pin
	}
	return pins, plan.Locate(config, problems)
}

// othersThatDo lists the versions that match what an entry asks for, and are no step back.
func othersThatDo(wanted string, best, lowest version.Version, offer version.Offer) []version.Version {
	spec, _ := version.ParseSpec(wanted)
	others := slices.DeleteFunc(slices.Clone(offer.Versions), func(v version.Version) bool { return v.Below(lowest) || !spec.Admits(v) })
	switch {
	case spec.TakesHighest():
	case strings.EqualFold(wanted, version.Default): // the nearest above the default, and then those below it
		above := slices.DeleteFunc(slices.Clone(others), func(v version.Version) bool { return v.Below(best) })
		below := others[len(above):]
		slices.Reverse(above)
		others = slices.Concat(above, below)
	default:
		others = nil
	}
	return append([]version.Version{best}, others...)
}
