package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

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
	// Skip leaves one kind out, in the same way.
	Skip state.Kind `json:"skip,omitzero"`
	// Include and Exclude choose among service accounts, by patterns of "namespace/name".
	Include []string `json:"include,omitzero"`
	Exclude []string `json:"exclude,omitzero"`
	// OnlyMissing turns Delete to the service accounts that have a stack and are not listed.
	OnlyMissing bool `json:"onlyMissing,omitzero"`
	// OverrideServiceAccounts replaces a role that something else gave a service account.
	OverrideServiceAccounts bool `json:"overrideServiceAccounts,omitzero"`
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

// FindsWork reports whether a config asks for anything that the options cover.
func (o Options) FindsWork(config *apis.ClusterConfig) bool {
	return len(Input{Config: config, Options: o}.RequireWork()) == 0
}

func (o Options) coversKind(kind state.Kind) bool {
	return (o.Only == "" || o.Only == kind) && o.Skip != kind
}

func (o Options) covers(id state.ID) bool {
	matches := func(pattern string) bool { // as in eksctl, * also matches the slash
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", ":"), id.Namespace+":"+id.Name)
		return matched
	}
	isChosen := (len(o.Include) == 0 || slices.ContainsFunc(o.Include, matches)) && !slices.ContainsFunc(o.Exclude, matches)
	return o.coversKind(id.Kind) && (id.Kind != state.KindServiceAccount || isChosen)
}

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

// fieldOrFlag names a setting in the way that the user gave the config.
func (in Input) fieldOrFlag(field, flag string) string {
	if in.Config != nil && !in.Config.FromFile() {
		return flag
	}
	return field
}

func (in Input) isReplan() bool { return in.run != nil }

// covers reports whether a thing is in the plan's scope.
func (in Input) covers(id state.ID) bool {
	return in.Options.covers(id) && (!in.isReplan() || id == in.only)
}

// prunes reports whether things of a kind are pruned. The file must have their section, even if that is empty.
func (in Input) prunes(kind state.Kind) bool {
	hasSection := map[state.Kind]bool{
		state.KindAddon: in.Config.Addons != nil, state.KindAssociation: in.Config.IAM.PodIdentityAssociations != nil,
		state.KindServiceAccount: in.Config.IAM.ServiceAccounts != nil,
	}
	return in.removesUnlisted() && hasSection[kind] && in.Options.coversKind(kind)
}

func (in Input) removesUnlisted() bool { return in.Options.Prune || in.Options.OnlyMissing }

// Check refuses what can be seen to be wrong without reading anything.
func (in Input) Check() error {
	if !in.Config.FromFile() {
		if err := in.Config.Validate(); err != nil {
			return err
		}
	}
	problems := in.RequireWork()
	for _, pattern := range slices.Concat(in.Options.Include, in.Options.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "{") || !strings.ContainsAny(pattern, "/*") {
			problems = append(problems, apis.Problem{Message: fmt.Sprintf("%q is not a pattern of namespace/name", pattern), Remedy: "write it like apps/api or apps/*"})
		}
	}
	if in.Options.OnlyMissing && (in.Options.Mode != Delete || in.Options.Only != state.KindServiceAccount || !in.Config.FromFile()) {
		problems = append(problems, apis.Problem{Message: "--only-missing is for delete iamserviceaccount with a file", Remedy: "add -f FILE"})
	}
	if in.Options.Prune && in.Config.Annotation(apis.AnnotationOwner) == "" {
		problems = append(problems, in.Config.Problem("metadata.annotations", "--prune needs the annotation "+apis.AnnotationOwner,
			"set it, and run update once so that what the file lists is tagged with it"))
	}
	return problems.Err()
}

// RequireWork refuses a config that asks for nothing within the plan's scope.
func (in Input) RequireWork() apis.Problems {
	inScope := *in.Config
	if !in.Options.coversKind(state.KindAddon) {
		inScope.Addons = nil
	}
	if !in.Options.coversKind(state.KindAssociation) {
		inScope.IAM.PodIdentityAssociations = nil
	}
	if !in.Options.coversKind(state.KindServiceAccount) {
		inScope.IAM.ServiceAccounts = nil
	}
	return inScope.RequireWork(in.removesUnlisted())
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
