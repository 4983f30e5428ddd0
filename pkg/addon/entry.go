package addon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// entry is one add-on of a config beside what AWS says of it. Its methods are
// pure; the observer calls some of them to learn what to read next.
type entry struct {
	apis.Addon
	field   string
	config  *apis.ClusterConfig
	options Options

	cluster  *cluster.Cluster
	found    *cluster.Addon // nil if not installed
	listing  *cluster.Listing
	releases map[version.Version]*cluster.Release
	// offered names all add-ons. It is read only to correct a name.
	offered []string
	// hasProvider and taken are read only for a new add-on that names no IAM.
	hasProvider bool
	taken       []string
}

// live is the add-on to compare with: a blank one if there is none, or soon will be none.
func (e *entry) live() *cluster.Addon {
	if e.isNew() {
		return &cluster.Addon{}
	}
	return e.found
}

func (e *entry) isNew() bool { return e.found == nil || e.found.Status == types.AddonStatusDeleting }

// installs is also true of a failed install, which takes CreateAddon again.
func (e *entry) installs() bool { return e.isNew() || e.found.Status == types.AddonStatusCreateFailed }

// leftAlone reports whether create has found the add-on already there.
func (e *entry) leftAlone() bool { return e.options.Mode == CreateOnly && !e.installs() }

// resends reports whether to write though nothing differs.
func (e *entry) resends() bool {
	return e.installs() || !e.leftAlone() && (e.options.Force || e.found.Status == types.AddonStatusUpdateFailed)
}

func (e *entry) namespace() string {
	return cmp.Or(e.live().Namespace, e.NamespaceConfig.Namespace, e.listing.Namespace, "kube-system")
}

// release describes a version. A withdrawn one borrows the default's service accounts, but no schema.
func (e *entry) release(v version.Version) *cluster.Release {
	if release := e.releases[v]; release != nil {
		return release
	}
	if standIn := e.releases[e.standIn()]; standIn != nil {
		return &cluster.Release{Accounts: standIn.Accounts}
	}
	return &cluster.Release{}
}

func (e *entry) standIn() version.Version { return cmp.Or(e.listing.Default, e.listing.Latest()) }

// podAccounts are the service accounts that a version takes associations for.
func (e *entry) podAccounts(v version.Version) (names []string) {
	for _, account := range e.release(v).Accounts {
		names = append(names, aws.ToString(account.ServiceAccount))
	}
	return names
}

// accounts are all the service accounts known to call AWS, or nil.
func (e *entry) accounts(v version.Version) []string {
	names := slices.Concat(serviceAccounts[e.Name], e.podAccounts(v))
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *entry) isUnknown() bool { return e.found == nil && len(e.listing.Versions) == 0 }

// checkKnown refuses a name that is neither installed nor offered.
func (e *entry) checkKnown(notes *diff.Notes) bool {
	if !e.isUnknown() {
		return true
	}
	problem := unknownAddon(e.Name, e.cluster.Kubernetes, e.offered)
	notes.Refuse(e.field+".name", problem.Message, problem.Remedy)
	return false
}

// check refuses what the add-on's own state rules out.
func (e *entry) check(notes *diff.Notes) {
	live := e.live()
	switch {
	case e.isNew() && e.options.Mode == UpdateOnly:
		notes.Refuse(e.field, e.Name+" is not installed, and update addon never installs", "run create addon, or update with no noun")
	case e.isNew() && apis.IsCore(e.Name) && e.options.Mode == Converge && !e.options.InstallCore:
		notes.Refuse(e.field, e.Name+" is not installed as an add-on, so it is probably self-managed or absent on purpose", "add --install-core to install it")
	case live.Status == types.AddonStatusDeleteFailed:
		notes.Refuse(e.field, fmt.Sprintf("%s is %s (%s)", e.Name, live.Status, cluster.Issues(live.Issues)),
			fmt.Sprintf("run: addonctl delete addon --cluster %s --region %s --name %s", e.cluster.Name, e.cluster.Region, e.Name))
	}
	if wanted, has := e.NamespaceConfig.Namespace, cmp.Or(live.Namespace, e.listing.Namespace); !e.isNew() && wanted != "" && wanted != has {
		notes.Refuse(e.field+".namespaceConfig.namespace", fmt.Sprintf("is immutable: it cannot change from %s to %s", has, wanted), apis.RemedyMoveAddon)
	}
	e.checkOrigin(notes, "publishers", e.Publishers, e.listing.Publisher)
	e.checkOrigin(notes, "types", e.Types, e.listing.Type)
	e.checkOrigin(notes, "owners", e.Owners, e.listing.Owner)

	if e.found != nil && e.found.Busy() {
		notes.Warn("it is %s; update waits for that to end and then plans it again", e.found.Status)
	} else if !e.isNew() && !live.Active() {
		notes.Warn("%s", values.Scrub(unhealthy("it is "+string(live.Status), live.Issues).Error(), e.wantedValues()))
	}
}

func (e *entry) checkOrigin(notes *diff.Notes, key string, allowed []string, actual string) {
	if len(allowed) > 0 && actual != "" && !slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, actual) }) {
		notes.Refuse(e.field+"."+key, fmt.Sprintf("the catalogue has %s for %s, which is not listed here", actual, e.Name), "add it, or remove "+key)
	}
}
