package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
)

const (
	fleetSize       = 50
	eksCallsASecond = 40 // AWS publishes no limits; these are assumed
	cfnCallsASecond = 20
	iamCallsASecond = 20
)

var rateLimits = map[string]float64{"eks": eksCallsASecond, "cloudformation": cfnCallsASecond, "iam": iamCallsASecond}

// admits returns how long a rate limit takes to admit some calls, after its first burst.
func admits(calls, aSecond time.Duration) time.Duration {
	return (calls - 2*aSecond) * time.Second / aSecond
}

// fleetReads are three IAM reads for each of a cluster's three roles.
var fleetReads = admits(fleetSize*3*3, iamCallsASecond)

// fleet has nothing to change in many clusters.
func fleet(s *scene) task {
	s.addFleet(fleetSize, previous)
	return s.versionsTask(previous, fleetReads)
}

// rollout is upgrade for many clusters. Its floor is their reads, the slowest rollout, and a last read of each add-on.
func rollout(s *scene) task {
	s.addFleet(fleetSize, newest)
	return s.versionsTask(newest, fleetReads+s.timing.RolloutOf[cni]+admits(fleetSize*8, eksCallsASecond))
}

// wide is upgrade for 500 clusters, with no rate limit. Its floor is the slowest rollout.
func wide(s *scene) task {
	s.addFleet(500, newest)
	return s.versionsTask(newest, s.timing.RolloutOf[cni])
}

// roles makes 200 associations, each with a role. Its floor is their CreateStack calls and one stack.
func roles(s *scene) task {
	const count = 200
	c, policy := s.addCluster("prod"), s.ManagedPolicy("AmazonS3ReadOnlyAccess")
	c.AddAddon(sandbox.Addon{Name: agent})
	s.addEntries(count, fmt.Sprintf("permissionPolicyARNs: [%q]", policy))
	verify := func(string) error {
		return expectAssociations(c, count, func(role string) bool { return strings.Contains(role, "eksctl-prod-") })
	}
	return task{floor: admits(count, cfnCallsASecond) + s.timing.StackWrite, verify: verify}
}

const manyAccounts = 200

// accounts has nothing to change in 200 IRSA service accounts. Its floor is three IAM reads for each role.
func accounts(s *scene) task {
	return task{floor: admits(3*manyAccounts, iamCallsASecond), verify: s.addAccounts("AmazonS3ReadOnlyAccess")}
}

// policies swaps the policy of those 200 roles. Its floor is nine CloudFormation calls for each: two for the plan, two to see
// that nobody has changed the stack since, two that create and inspect the change set, and three that execute and confirm it.
func policies(s *scene) task {
	return task{floor: admits(9*manyAccounts, cfnCallsASecond), verify: s.addAccounts("AmazonSQSFullAccess")}
}

// addAccounts adds service accounts that may read S3, and a config that gives them a policy. It returns the check of that.
func (s *scene) addAccounts(policy string) (verify func(string) error) {
	c, wanted := s.addCluster("prod"), s.ManagedPolicy(policy)
	s.configs["prod"] += "iam:\n  serviceAccounts:\n"
	var roles []string
	for n := range manyAccounts {
		roles = append(roles, c.AddIRSAAccount("apps", appName(n), s.ManagedPolicy("AmazonS3ReadOnlyAccess")))
		s.configs["prod"] += fmt.Sprintf("  - {metadata: {namespace: apps, name: %s}, attachPolicyARNs: [%q]}\n", appName(n), wanted)
	}
	return func(string) (err error) {
		live := s.Roles()
		for _, role := range roles {
			err = cmp.Or(err, expect("the policies of "+role, live[role].Managed, wanted))
		}
		return err
	}
}

// retire gives 200 associations a role of the user's, and deletes their stacks. Its floor is
// five IAM reads of each old role for the plan, the same again before its deletion, and one deletion.
func retire(s *scene) task {
	const count = 200
	c, role := s.addCluster("prod"), s.AddRole(sandbox.Role{Name: "next"})
	c.AddAddon(sandbox.Addon{Name: agent})
	for n := range count {
		old := s.AddStack(c.StandaloneStack("apps", appName(n), s.ManagedPolicy("AmazonS3ReadOnlyAccess"))).RoleARN
		c.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: appName(n), RoleARN: old})
	}
	s.addEntries(count, "roleARN: "+role)
	verify := func(string) error { return expect("the stacks", sortedKeys(s.Stacks())) }
	return task{floor: admits(10*count, iamCallsASecond) + s.timing.StackDelete, verify: verify}
}

const manyBindings = 1000

// rebind gives 1,000 associations another role of the user's. Its floor is three calls
// for each: a read for the plan, a read to see that nobody has changed it since, and the write.
func rebind(s *scene) task {
	c, role := s.addBindings(), s.AddRole(sandbox.Role{Name: "next"})
	s.addEntries(manyBindings, "roleARN: "+role)
	verify := func(string) error {
		return expectAssociations(c, manyBindings, func(bound string) bool { return bound == role })
	}
	return task{floor: admits(3*manyBindings, eksCallsASecond), verify: verify}
}

// prune deletes 1,000 associations. Its floor is that of rebind.
func prune(s *scene) task {
	c := s.addBindings()
	s.configs["prod"] = strings.Replace(s.configs["prod"], "metadata:\n", "metadata:\n  annotations: {addonctl.io/owner: us}\n", 1) + "iam: {podIdentityAssociations: []}\n"
	verify := func(string) error { return expectAssociations(c, 0, nil) }
	return task{args: []string{"update", "-f", configPath("prod"), "--prune"}, floor: admits(3*manyBindings, eksCallsASecond), verify: verify}
}

func (s *scene) addBindings() *sandbox.Cluster {
	c, role := s.addCluster("prod"), s.AddRole(sandbox.Role{Name: "first"})
	c.AddAddon(sandbox.Addon{Name: agent})
	for n := range manyBindings {
		c.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: appName(n), RoleARN: role, Tags: map[string]string{"addonctl.io/owner": "us"}})
	}
	return c
}

func (s *scene) addEntries(count int, source string) {
	var entries strings.Builder
	for n := range count {
		fmt.Fprintf(&entries, standaloneEntry, appName(n), source)
	}
	s.configs["prod"] += standaloneSection + entries.String()
}

func expectAssociations(c *sandbox.Cluster, count int, isWanted func(role string) bool) error {
	all := c.Associations()
	if len(all) != count {
		return fmt.Errorf("there are %d associations, want %d", len(all), count)
	}
	for name, association := range all {
		if !isWanted(association.RoleARN) {
			return fmt.Errorf("%s has %s", name, association.RoleARN)
		}
	}
	return nil
}
