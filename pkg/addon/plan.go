package addon

import (
	"context"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/version"
)

// Mode is what to do with the things that a config lists.
type Mode string

// The modes.
const (
	// Converge installs what is missing and changes what differs.
	Converge Mode = ""
	// UpdateOnly refuses to install.
	UpdateOnly Mode = "update"
	// CreateOnly leaves alone what exists.
	CreateOnly Mode = "create"
	// Delete removes them.
	Delete Mode = "delete"
)

// Options steer planning. The zero value is the safe default.
type Options struct {
	Mode Mode `json:"mode,omitzero"`
	// Force overwrites conflicts and sends the update even if nothing differs.
	// With Delete, it lets go of what the cluster still needs.
	Force bool `json:"force,omitzero"`
	// AllowDowngrade permits any way down, not only a full version one minor back.
	AllowDowngrade bool `json:"allowDowngrade,omitzero"`
	// InstallCore permits installing vpc-cni, kube-proxy and coredns.
	InstallCore     bool `json:"installCore,omitzero"`
	SkipSchemaCheck bool `json:"skipSchemaCheck,omitzero"`
	// Prune removes what bears the config's owner and is no longer listed.
	Prune bool `json:"prune,omitzero"`
	// Preserve leaves a deleted add-on's pods, and so its roles, in place.
	Preserve bool `json:"preserve,omitzero"`

	// only narrows a plan to one change, and peers are the others of its run.
	only  string
	peers *claims
}

// Plan is all that a run will do to one cluster.
type Plan struct {
	Config  *apis.ClusterConfig
	Options Options
	Cluster *cluster.Cluster
	// Changes has an entry for all that the config lists, in its order, and then for what is pruned.
	Changes  []*Change
	Warnings []string

	// reviewed says that the plan was saved, so it may not be made anew from other facts.
	reviewed bool
}

// Pending reports whether the plan writes anything.
func (p *Plan) Pending() bool {
	return slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Action != None })
}

// Kind tells an add-on from a standalone association.
type Kind string

// The kinds.
const (
	KindAddon       Kind = "addon"
	KindAssociation Kind = "podidentityassociation"
)

// Action is what happens to an add-on or association as a whole.
type Action string

// The actions.
const (
	None   Action = "none"
	Create Action = "create"
	Update Action = "update"
	Remove Action = "delete"
)

// Change is the work on one add-on or standalone association, as plain data.
type Change struct {
	Kind Kind
	// Name is the add-on's, or the association's "namespace/name".
	Name     string
	Action   Action
	Diff     []diff.Line
	Warnings []string
	// DependsOn names the changes that must be healthy first.
	DependsOn []string

	Roles role.Steps
	// Exactly one of these is set.
	Addon       *Steps
	Association *podidentity.Write

	// RolesBefore and RolesAfter are the ARNs that it uses now, and those known of the ones that it will.
	RolesBefore, RolesAfter []string
	// Unsettled says that its pods may be running on a role that EKS no longer shows.
	Unsettled bool
	// Read stands for the state that the change was planned from.
	Read string
}

// Steps is the work on an add-on itself.
type Steps struct {
	// Before is nil if it is not installed.
	Before *cluster.Addon
	// Target is the version that it ends on.
	Target version.Version
	// Calls go to CreateAddon if Install is set, else to UpdateAddon, each once the last is healthy.
	Calls            []Call
	Install          bool
	Namespace        string
	ResolveConflicts string
	Tags             map[string]string
	Delete, Preserve bool
	// Earlier is the entry that puts the add-on back as it is now.
	Earlier *apis.Addon
	// MovesIdentity says that a role or binding changes.
	MovesIdentity bool
}

// Call is one request to EKS. An empty Version or Values, or nil Pods, is left out and so kept.
type Call struct {
	Version version.Version
	Values  string
	// IRSA is always sent, as EKS drops a role that is left out.
	IRSA role.Binding
	Pods map[string]role.Binding
}

// sends reports whether the add-on or association itself is written.
func (c *Change) sends() bool {
	if c.Association != nil {
		return c.Association.Pending()
	}
	return len(c.Addon.Calls)+len(c.Addon.Tags) > 0 || c.Addon.Delete && c.Addon.Before != nil
}

// Plan reads the cluster and returns what it takes to make it match. It writes
// nothing. An error of type [apis.Problems] lists every reason to refuse.
func (c *Client) Plan(ctx context.Context, config *apis.ClusterConfig, options Options) (*Plan, error) {
	if err := admit(config, options); err != nil {
		return nil, err
	}
	if c.region == nil {
		c = c.Batch(config)
	}
	state, err := c.observe(ctx, config, options)
	if err != nil {
		return nil, err
	}
	planner := newPlanner(config, options, state)
	// Only a plan with a role to delete pays for finding out who else uses it.
	evidence, err := c.observeEvidence(ctx, state.cluster, planner.doomedStacks())
	if err != nil {
		return nil, err
	}
	return planner.finish(evidence)
}

// admit refuses what needs no call to be seen.
func admit(config *apis.ClusterConfig, options Options) error {
	if !config.FromFile() {
		if err := config.Validate(); err != nil {
			return err
		}
	}
	problems := config.RequireWork(options.Prune)
	if options.Prune && config.Annotation(apis.AnnotationOwner) == "" {
		problems = append(problems, config.Problem("metadata.annotations", "--prune needs the annotation "+apis.AnnotationOwner,
			"set it, and run update once so that what the file lists is tagged with it"))
	}
	return problems.Err()
}
