package sandbox

import (
	"maps"
	"regexp"
	"slices"
)

// deployment is what a stack has made of a template.
type deployment struct {
	template *template        // with its functions evaluated
	roles    map[string]*role // by logical ID
	grants   map[string]grant // by logical ID
}

// resourceFailure is IAM's refusal of one of a template's resources.
type resourceFailure struct{ logicalID, kind, reason string }

var iamTag = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// apply makes IAM match a template, or changes nothing. It returns the roles that are new.
func (s *stack) apply(t *template, tags map[string]string) ([]*role, *resourceFailure) {
	a, old := s.account, s.deployed
	arns, kept := s.chooseRoles(t)
	rendered, err := s.render(t, arns)
	if err != nil {
		return nil, &resourceFailure{s.name, typeStack, err.Error()}
	}
	grants, failure := a.readGrants(rendered, arns, kept)
	if failure != nil {
		return nil, failure
	}

	for _, id := range sortedKeys(kept) {
		if a.roleByName(kept[id].Name) != kept[id] {
			return nil, &resourceFailure{id, typeRole, noSuchRole(kept[id].Name).Error()}
		}
	}
	for _, id := range sortedKeys(arns) {
		for key, value := range tags {
			if !iamTag.MatchString(key + value) {
				return nil, &resourceFailure{id, typeRole, "1 validation error detected: a tag failed to satisfy constraint: Member must satisfy regular expression pattern: " + iamTag.String()}
			}
		}
	}
	var retained []string
	for id, was := range old.template.Resources {
		now, stays := t.Resources[id]
		replaced := stays && was.Type == typeRole && kept[id] == nil
		if !stays && was.DeletionPolicy == retain || replaced && now.UpdateReplacePolicy == retain {
			retained = append(retained, id)
		}
	}
	next := &deployment{template: rendered, roles: kept, grants: grants}
	old.revoke(a, retained, next)
	s.deployed = next
	created := s.createRoles(arns)
	s.deployed.confer(a, old, tags)
	for _, id := range sortedKeys(old.roles) {
		// A role that cannot be deleted is left behind, and the update still succeeds.
		if ro := old.roles[id]; s.deployed.roles[id] != ro && !s.release(id, ro, slices.Contains(retained, id)) {
			ro.Stack = ""
		}
	}
	return created, nil
}

// chooseRoles returns the ARN that each of a template's roles will have, and those that exist already.
func (s *stack) chooseRoles(t *template) (arns map[string]string, kept map[string]*role) {
	arns, kept = map[string]string{}, map[string]*role{}
	rendered, _ := s.render(t, s.deployed.roleARNs()) // apply reports what cannot be rendered
	for id, wanted := range rendered.Resources {
		if wanted.Type != typeRole {
			continue
		}
		if ro := s.deployed.roles[id]; ro != nil && !replaces(s.deployed.template.Resources[id], wanted) {
			arns[id], kept[id] = ro.ARN, ro
			continue
		}
		name, named := wanted.Properties["RoleName"].(string)
		if !named {
			name = s.generateName(id)
		}
		path, _ := wanted.Properties["Path"].(string)
		arns[id] = s.account.roleARN(name, path)
	}
	return arns, kept
}

// generateName cuts the stack's name to fit, so a role's name does not tell its stack's.
func (s *stack) generateName(logicalID string) string {
	tail := "-" + logicalID[:min(len(logicalID), 25)] + "-" + s.account.newSuffix(s.id, 12)
	return s.name[:min(len(s.name), maxRoleName-len(tail))] + tail
}

func (s *stack) createRoles(arns map[string]string) []*role {
	var created []*role
	for _, id := range sortedKeys(arns) {
		if s.deployed.roles[id] == nil {
			ro := s.account.createRole(lastSegment(arns[id]), s.deployed.grants[id].path)
			ro.Stack, ro.Tags = s.name, map[string]string{}
			s.deployed.roles[id] = ro
			created = append(created, ro)
			s.recordEvent(id, typeRole, createComplete, "")
		}
	}
	return created
}

func (d *deployment) roleARNs() map[string]string {
	arns := make(map[string]string, len(d.roles))
	for id, ro := range d.roles {
		arns[id] = ro.ARN
	}
	return arns
}

// given returns the policies that a resource of the deployment gives a role.
func (d *deployment) given(id string, ro *role) grant {
	if !slices.Contains(d.grants[id].roleNames, ro.Name) {
		return grant{}
	}
	return d.grants[id]
}

// revoke takes away the policies that the deployment gave and the next one does not. It leaves any that were added by hand.
func (d *deployment) revoke(a *Account, retained []string, next *deployment) {
	for id, g := range d.grants {
		if slices.Contains(retained, id) {
			continue
		}
		for _, ro := range g.holders(a) {
			stays := next.given(id, ro)
			ro.Managed = slices.DeleteFunc(ro.Managed, func(arn string) bool { return slices.Contains(g.managed, arn) && !slices.Contains(stays.managed, arn) })
			maps.DeleteFunc(ro.Inline, func(name, _ string) bool { return g.inline[name] != "" && stays.inline[name] == "" })
		}
	}
}

// confer writes only what differs between the two templates, so that an edit by hand outlives other updates.
func (d *deployment) confer(a *Account, old *deployment, stackTags map[string]string) {
	for id, g := range d.grants {
		for _, ro := range g.holders(a) {
			had := old.given(id, ro)
			for name, document := range g.inline {
				if document != had.inline[name] {
					ro.Inline[name] = document
				}
			}
			for _, arn := range g.managed {
				if !slices.Contains(ro.Managed, arn) && !slices.Contains(had.managed, arn) {
					ro.Managed = append(ro.Managed, arn)
				}
			}
		}
		ro := d.roles[id]
		if ro == nil {
			continue
		}
		isNew := old.roles[id] != ro
		if isNew || g.trust != old.grants[id].trust {
			a.auditTrust(ro, g.trust)
			ro.Trust = g.trust
		}
		if isNew || g.boundary != old.grants[id].boundary {
			ro.Boundary = g.boundary
		}
		ro.Tags = cloneTags(stackTags)
		maps.Copy(ro.Tags, g.tags)
	}
}
