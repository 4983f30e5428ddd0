package addon_test

import (
	"slices"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// arrangeSharedAccount gives the EBS driver its role through an entry under iam, and returns that role and the section that changes it.
func (s *scene) arrangeSharedAccount() (role, section string) {
	account := "metadata: {namespace: kube-system, name: " + ebsAccount + "}, "
	if s.oneIn(2) {
		role = s.prod.AddIRSAAccount("kube-system", ebsAccount, oldEBS)
		return role, pick(s.dice,
			accounts(account+"attachPolicyARNs: ["+newEBS+"]"),
			accounts(account+"attachRoleARN: "+s.ownRole(s.prod.IRSATrust("kube-system", ebsAccount))),
			ebsAssociation("permissionPolicyARNs: ["+newEBS+"]"))
	}
	role = s.AddStack(s.prod.StandaloneStack("kube-system", ebsAccount, oldEBS)).RoleARN
	s.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: ebsAccount, RoleARN: role})
	return role, ebsAssociation(pick(s.dice, "permissionPolicyARNs: ["+newEBS+"]", "roleARN: "+s.ownRole("")))
}

// An add-on and the entry that gives it its role change together: whatever goes wrong, its
// old version keeps its old policy, and a rerun leaves its pods on the new identity.
func TestAnyChangeOfAnAddonAndItsAccountKeepsTheirOrder(t *testing.T) {
	forSeeds(t, max(*cases/5, 1), func(s *scene) {
		role, section := s.arrangeSharedAccount()
		outcome := pick(s.dice, sandbox.OK, sandbox.OK, sandbox.Conflict, sandbox.Recovers)
		s.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion, Outcomes: []sandbox.Outcome{outcome}})
		s.file, s.planning.Restart = s.config(upgradesEBS+section), true

		for range 1 + s.IntN(2) {
			s.troubledRun()
			if s.addon(ebs).Version == oldEBSVersion && slices.Contains(s.prod.Identities("kube-system", ebsAccount), role) {
				s.equal("the old version has its policy", slices.Contains(s.world.policies(role), oldEBS), true)
			}
		}
		time.Sleep(10 * time.Second)
		s.rerun()
		s.checkMatchesFile()
		s.checkPodsHaveTheirIdentity()
	})
}
