package plan

import (
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// RunRoles is what the files and plans of a run know about roles, and EKS does not show.
type RunRoles struct {
	changes []*Change
	// claims are the reasons that files, and clusters of other regions, give to keep a role.
	claims map[policy.Key][]Reason
	// irsaClaims are what the run's own file gives a role to through IRSA.
	irsaClaims map[policy.Key][]irsaClaim
	// earlier holds every role that a user's pods can have had, where that is known.
	earlier map[userKey][]policy.Key
}

// irsaClaim has no account if it is an add-on's.
type irsaClaim struct {
	account state.Account
	who     string
}

// userKey has no cluster for the run's own.
type userKey struct {
	cluster string
	id      state.ID
}

// NewRunRoles describes a run as one plan sees it. others are the run's plans so far, and may include that one.
func NewRunRoles(own *Plan, others []*Plan) *RunRoles {
	r := &RunRoles{changes: own.Changes, claims: map[policy.Key][]Reason{}, earlier: map[userKey][]policy.Key{}}
	r.addFile(own.Config, "", own.Options)
	r.addIRSAClaims(own.Config)
	for _, file := range own.Files {
		if file != own.Config {
			r.addFile(file, file.Metadata.Name, own.Options)
		}
	}
	r.addEarlierRoles("", own, own)
	for _, other := range others {
		switch c := other.Cluster; {
		case c.ARN == own.Cluster.ARN:
		case c.Region == own.Cluster.Region && c.Account == own.Cluster.Account:
			r.addEarlierRoles(c.Name, other, own)
		default:
			r.addDistantCluster(other)
		}
	}
	return r
}

// addFile claims the roles that a file names, except in entries that are being deleted.
func (r *RunRoles) addFile(file *apis.ClusterConfig, cluster string, options Options) {
	claim := func(id state.ID, arns ...string) {
		if options.Mode == Delete && !options.OnlyMissing && options.covers(id) {
			return
		}
		for _, key := range policy.KeysOf(arns...) {
			r.claims[key] = append(r.claims[key], Reason{Code: NamedInFile, Cluster: cluster, Detail: id.Label()})
		}
	}
	for _, addon := range file.Addons {
		claim(state.AddonID(addon.Name), addon.ServiceAccountRoleARN)
		for _, association := range addon.PodIdentityAssociations {
			claim(state.AddonID(addon.Name), association.RoleARN)
		}
	}
	for _, association := range file.IAM.PodIdentityAssociations {
		claim(state.AssociationID(association.Namespace, association.ServiceAccountName), association.RoleARN, association.TargetRoleARN)
	}
	for _, account := range file.IAM.ServiceAccounts {
		claim(state.AccountOf(account).ID(), account.AttachRoleARN)
	}
}

func (r *RunRoles) addIRSAClaims(file *apis.ClusterConfig) {
	r.irsaClaims = map[policy.Key][]irsaClaim{}
	for _, addon := range file.Addons {
		key := policy.KeyOf(addon.ServiceAccountRoleARN)
		r.irsaClaims[key] = append(r.irsaClaims[key], irsaClaim{who: addon.Name})
	}
	for _, entry := range file.IAM.ServiceAccounts {
		key, account := policy.KeyOf(entry.AttachRoleARN), state.AccountOf(entry)
		r.irsaClaims[key] = append(r.irsaClaims[key], irsaClaim{account, account.ID().Label()})
	}
}

// userBefore is a user of roles as it was before the run.
type userBefore struct {
	roles          []policy.Key
	mayHaveOldPods bool
}

// usersBefore sums up the users that were read, by cluster.
func (p *planner) usersBefore() map[string]map[state.ID]userBefore {
	byCluster, pods, now := map[string]map[state.ID]userBefore{}, p.podsOrNil(), p.snapshot.Time
	for cluster, users := range p.snapshot.Users.All() {
		byCluster[cluster] = map[state.ID]userBefore{}
		for _, user := range users {
			hasOldPods := user.UnhealthySinceUpdate(now) || user.RecentlyModified(now)
			if pods != nil && cluster == p.snapshot.Name {
				hasOldPods = len(user.OldPods(pods, users, now)) > 0
			}
			byCluster[cluster][user.ID] = userBefore{user.Roles, hasOldPods || user.UpdateUnfinished()}
		}
	}
	return byCluster
}

// addEarlierRoles notes the roles of the plan's changes whose pods were on no other role when the run began.
func (r *RunRoles) addEarlierRoles(cluster string, plan, own *Plan) {
	users, wasRead := own.before[plan.Cluster.Name]
	for _, change := range plan.Changes {
		if user := users[change.ID]; wasRead && !user.mayHaveOldPods {
			r.earlier[userKey{cluster, change.ID}] = slices.Concat(user.roles, change.rolesBefore, change.rolesAfter)
		}
	}
}

// addDistantCluster claims the roles of a cluster in another region, which is not read before a delete.
func (r *RunRoles) addDistantCluster(plan *Plan) {
	for _, change := range plan.Changes {
		for _, key := range change.rolesBefore {
			r.claims[key] = append(r.claims[key], Reason{Code: InUse, Cluster: plan.Cluster.Name, User: change.ID})
		}
	}
}

// mayHaveHad reports whether a user's old pods could be on a role.
func (r *RunRoles) mayHaveHad(cluster string, id state.ID, role policy.Key) bool {
	roles, known := r.earlier[userKey{cluster, id}]
	return !known || slices.Contains(roles, role)
}

// Leaving lists the plan's other changes that have to switch before an owner's role can go.
func (r *RunRoles) Leaving(owner state.ID, roleARN string) (ids []state.ID) {
	key := policy.KeyOf(roleARN)
	for _, change := range r.changes {
		leaves := (change.mayChange || len(change.Pods.Restart) > 0) && r.mayHaveHad("", change.ID, key)
		if change.ID != owner && (leaves || change.Pods.replacesPodsOfAccount(owner)) {
			ids = append(ids, change.ID)
		}
	}
	return ids
}

// Sharing lists the plan's other changes that name a role, or replace the pods of its owner.
func (r *RunRoles) Sharing(owner state.ID, roleARN string) (ids []state.ID) {
	key := policy.KeyOf(roleARN)
	for _, change := range r.changes {
		names := slices.Contains(change.rolesBefore, key) || slices.Contains(change.rolesAfter, key)
		if change.ID != owner && (names || change.Pods.replacesPodsOfAccount(owner)) {
			ids = append(ids, change.ID)
		}
	}
	return ids
}
