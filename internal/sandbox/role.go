package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Role is an IAM role. To add one, only Name is needed.
type Role struct {
	Name     string
	Path     string // "/" if empty
	Trust    string // a policy document; [PodTrust] if empty
	Managed  []string
	Inline   map[string]string // policy documents by name
	Boundary string
	Tags     map[string]string
	ARN      string // set by the account
	Stack    string // set by the account: the name of the stack that made it
}

type role struct {
	Role
	id          string
	createdAt   time.Time
	unseenByEKS bool
	hiddenUntil time.Time
}

// InstanceProfile is an IAM instance profile.
type InstanceProfile struct {
	Name    string
	RoleARN string // empty if it holds none
	Tags    map[string]string
}

// AddRole adds a role that belongs to no stack, and returns its ARN.
func (a *Account) AddRole(spec Role) string {
	a.lock()
	defer a.unlock()
	if spec.Name == "" || a.roleByName(spec.Name) != nil {
		misuse("a role needs a name of its own, not %q", spec.Name)
	}
	spec.Trust = cmp.Or(spec.Trust, PodTrust)
	added := a.createRole(spec.Name, spec.Path)
	added.assign(spec)
	return added.ARN
}

// EditRole changes a role's trust, policies, boundary or tags by hand, behind its stack's back.
func (a *Account) EditRole(arn string, edit func(*Role)) {
	spec, ok := a.Roles()[arn]
	if !ok {
		misuse("no role %s", arn)
	}
	edit(&spec)
	a.lock()
	defer a.unlock()
	if edited := a.roleByARN(arn); edited != nil {
		edited.assign(spec)
	}
}

// DeleteRole deletes a role by hand, behind its stack's back.
func (a *Account) DeleteRole(arn string) {
	a.lock()
	defer a.unlock()
	if a.roleByARN(arn) == nil {
		misuse("no role %s", arn)
	}
	delete(a.roles, strings.ToLower(lastSegment(arn)))
}

// HideRole makes IAM's own reads miss a role for a while, as they can just after it is created.
func (a *Account) HideRole(arn string, duration time.Duration) {
	a.lock()
	defer a.unlock()
	a.roleByARN(arn).hiddenUntil = a.clock.now.Add(duration)
}

// Roles returns the account's roles by ARN.
func (a *Account) Roles() map[string]Role {
	a.lock()
	defer a.unlock()
	all := make(map[string]Role, len(a.roles))
	for _, ro := range a.roles {
		s := ro.Role
		s.Managed, s.Inline, s.Tags = slices.Sorted(slices.Values(s.Managed)), maps.Clone(s.Inline), maps.Clone(s.Tags)
		all[s.ARN] = s
	}
	return all
}

// AddInstanceProfile adds an instance profile, which keeps its role from being deleted.
func (a *Account) AddInstanceProfile(spec InstanceProfile) {
	a.lock()
	defer a.unlock()
	if spec.RoleARN != "" && a.roleByARN(spec.RoleARN) == nil {
		misuse("no role %s", spec.RoleARN)
	}
	spec.Tags = maps.Clone(spec.Tags)
	a.profiles[spec.Name] = &spec
}

// InstanceProfiles returns the account's instance profiles by name.
func (a *Account) InstanceProfiles() map[string]InstanceProfile {
	a.lock()
	defer a.unlock()
	all := make(map[string]InstanceProfile, len(a.profiles))
	for name, p := range a.profiles {
		all[name] = InstanceProfile{name, p.RoleARN, maps.Clone(p.Tags)}
	}
	return all
}

func (ro *role) assign(spec Role) {
	ro.Trust, ro.Boundary = spec.Trust, spec.Boundary
	ro.Managed, ro.Inline, ro.Tags = slices.Clone(spec.Managed), cloneTags(spec.Inline), cloneTags(spec.Tags)
}

func (a *Account) roleARN(name, path string) string {
	return a.arn(serviceIAM, "role"+cmp.Or(path, "/")+name)
}

func (a *Account) createRole(name, path string) *role {
	created := &role{
		Role:      Role{Name: name, Path: cmp.Or(path, "/"), ARN: a.roleARN(name, path), Inline: map[string]string{}},
		id:        "AROA" + a.newSuffix("role/"+name, 17),
		createdAt: a.clock.stamp(),
	}
	a.roles[strings.ToLower(name)] = created
	delete(a.deletedRoles, created.ARN)
	return created
}

// deleteRole returns IAM's objection, if it has one. Use by EKS is not among them.
func (a *Account) deleteRole(ro *role) (objection string) {
	a.auditRoleLoss(ro)
	switch {
	case a.roleByName(ro.Name) != ro:
		return ""
	case len(ro.Managed) > 0:
		return "Cannot delete entity, must detach all policies first."
	case len(ro.Inline) > 0:
		return "Cannot delete entity, must delete policies first."
	case len(a.profilesOf(ro)) > 0:
		return mustLeaveProfile
	}
	delete(a.roles, strings.ToLower(ro.Name))
	a.deletedRoles[ro.ARN] = true
	return ""
}

func (a *Account) profilesOf(ro *role) []*InstanceProfile {
	var holding []*InstanceProfile
	for _, p := range a.profiles {
		if p.RoleARN == ro.ARN {
			holding = append(holding, p)
		}
	}
	slices.SortFunc(holding, func(x, y *InstanceProfile) int { return cmp.Compare(x.Name, y.Name) })
	return holding
}

func (a *Account) roleByName(name string) *role { return a.roles[strings.ToLower(name)] }

func (a *Account) roleByARN(arn string) *role {
	if found := a.roleByName(lastSegment(arn)); found != nil && found.ARN == arn {
		return found
	}
	return nil
}

func lastSegment(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

// newSuffix returns up to 32 letters and digits that look random.
func (a *Account) newSuffix(scope string, length int) string {
	return strings.ToUpper(strings.ReplaceAll(a.newID(scope).String(), "-", ""))[:length]
}

// policyExists holds for any policy that the account could attach, unless its name says "Missing".
func (a *Account) policyExists(arn string) bool {
	reachable := strings.HasPrefix(arn, a.ManagedPolicy("")) || strings.HasPrefix(arn, a.arn(serviceIAM, "policy/"))
	return reachable && !strings.Contains(lastSegment(arn), "Missing")
}
