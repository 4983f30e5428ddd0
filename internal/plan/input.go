package plan

import (
	"fmt"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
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

// Options control planning. The zero value is the safe default.
type Options struct {
	Mode Mode `json:"mode,omitzero"`
	// Only limits the plan to one kind. The rest of the config still keeps the roles that it names.
	Only state.Kind `json:"only,omitzero"`
	// Force overwrites conflicts and sends the update even if nothing differs.
	// With Delete, it also deletes what the cluster still needs.
	Force bool `json:"force,omitzero"`
	// AllowDowngrade permits any downgrade, not only to a full version one minor back.
	AllowDowngrade bool `json:"allowDowngrade,omitzero"`
	// InstallCore permits installing vpc-cni, kube-proxy and coredns.
	InstallCore     bool `json:"installCore,omitzero"`
	SkipSchemaCheck bool `json:"skipSchemaCheck,omitzero"`
	// Prune removes what has the config's owner tag and is no longer listed.
	Prune bool `json:"prune,omitzero"`
	// Restart rolls the workloads whose pods lack the identity that the config gives their service account.
	Restart bool `json:"restart,omitzero"`
	// Preserve leaves a deleted add-on's pods, and so its roles, in place.
	Preserve bool `json:"preserve,omitzero"`
}

func (o Options) coversKind(kind state.Kind) bool { return o.Only == "" || o.Only == kind }

// Input is what a plan is made from, besides the snapshot.
type Input struct {
	Config  *apis.ClusterConfig
	Options Options
	// Files are all the configs of the run, which may include Config. A role that one of them names is kept.
	Files []*apis.ClusterConfig

	// Saved, if set, is the plan that was reviewed. A role that it kept stays, even if its pods have gone since.
	Saved *Saved

	// run and only are set when one change is planned again during a run.
	run  *RunRoles
	only state.ID
	// undo is set for a rollback.
	undo *undo
}

// Again returns the input that plans one change of a running plan again.
func (in Input) Again(id state.ID, run *RunRoles) Input {
	in.only, in.run = id, run
	return in
}

func (in Input) isReplan() bool { return in.run != nil }

// covers reports whether a thing is in the plan's scope.
func (in Input) covers(id state.ID) bool {
	return in.Options.coversKind(id.Kind) && (!in.isReplan() || id == in.only)
}

// prunes reports whether things of a kind are pruned. The file must have their section, even if that is empty.
func (in Input) prunes(kind state.Kind) bool {
	hasSection := in.Config.Addons != nil
	if kind == state.KindAssociation {
		hasSection = in.Config.IAM.PodIdentityAssociations != nil
	}
	return in.Options.Prune && hasSection && in.Options.coversKind(kind)
}

// Check refuses what can be seen to be wrong without reading anything.
func (in Input) Check() error {
	if !in.Config.FromFile() {
		if err := in.Config.Validate(); err != nil {
			return err
		}
	}
	inScope := *in.Config
	if !in.Options.coversKind(state.KindAddon) {
		inScope.Addons = nil
	}
	if !in.Options.coversKind(state.KindAssociation) {
		inScope.IAM.PodIdentityAssociations = nil
	}
	problems := inScope.RequireWork(in.Options.Prune)
	if in.Options.Prune && in.Config.Annotation(apis.AnnotationOwner) == "" {
		problems = append(problems, in.Config.Problem("metadata.annotations", "--prune needs the annotation "+apis.AnnotationOwner,
			"set it, and run update once so that what the file lists is tagged with it"))
	}
	return problems.Err()
}

// CheckCluster refuses a cluster that is missing, or is in the wrong account.
func CheckCluster(config *apis.ClusterConfig, cluster *state.Cluster, region string) error {
	if cluster == nil {
		return apis.Problems{config.Problem("metadata.name", fmt.Sprintf("there is no cluster %s in %s", config.Metadata.Name, region),
			"check the name, the region and whose credentials these are")}
	}
	if account := config.Annotation(apis.AnnotationAccount); account != "" && account != cluster.Account {
		return apis.Problems{config.Problem(apis.AnnotationField(apis.AnnotationAccount),
			fmt.Sprintf("the file is for account %s, but this cluster is in %s", account, cluster.Account), "use that account's credentials")}
	}
	return nil
}
