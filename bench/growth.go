package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// growthWorkloads come in pairs, the second ten times the size of the first.
func growthWorkloads() []workload {
	var all []workload
	add := func(name string, size int, unit string, arrange func(*scene, int) (mention string), args ...string) {
		for _, size := range []int{size, 10 * size} {
			all = append(all, workload{name: fmt.Sprintf("%s/%d%s", name, size, unit), arrange: func(s *scene) task {
				mention := arrange(s, size)
				return task{args: args, verify: func(output string) error { return s.checkOnlyRead(output, mention) }}
			}})
		}
	}
	add("plan-clusters", 50, "", manyClusters, "plan", "-f", configFolder)
	add("get-clusters", 50, "", manyClusters, "get", "-f", configFolder)
	add("check-clusters", 50, "", manyClusters, "check", "-f", configFolder, "--kubernetes-version", "1.35")
	add("plan-associations", 100, "", silent(manyAssociations), "plan", "-f", configPath("prod"))
	add("plan-pods", 2000, "", manyPods, "plan", "-f", configPath("prod"), "--restart")
	add("audit-pods", 2000, "", manyPods, "audit", "--cluster", "prod", "--ignore", "unused-role")
	add("export-associations", 100, "", manyAssociations, "export", "--cluster", "prod")
	add("update-stacks", 200, "", manyStacks, "update", "-f", configPath("prod"), "--wait")
	add("validate-file", 100, "KB", silent(largeFile), "validate", "-f", configPath("prod"))
	add("pin-file", 100, "KB", largeFile, "pin", "-f", configPath("prod"))
	return all
}

// checkOnlyRead returns an error if anything was written, or the output lacks
// the mention which shows that the command got through all that was arranged.
func (s *scene) checkOnlyRead(output, mention string) error {
	calls := s.Calls()
	if i := slices.IndexFunc(calls, func(call sandbox.Call) bool { return call.Write }); i >= 0 {
		return fmt.Errorf("it called %s, with nothing to write", calls[i].Action)
	}
	if !strings.Contains(output, mention) {
		return fmt.Errorf("its output does not mention %s", mention)
	}
	return nil
}

// silent is for a command that has no reason to mention what it found in order.
func silent(arrange func(*scene, int) string) func(*scene, int) string {
	return func(s *scene, size int) string {
		arrange(s, size)
		return ""
	}
}

func manyClusters(s *scene, size int) (mention string) {
	s.addFleet(size, newest)
	return s.clusters[size-1].Name()
}

const (
	standaloneSection = "iam:\n  podIdentityAssociations:\n"
	standaloneEntry   = "  - namespace: apps\n    serviceAccountName: %s\n    %s\n"
)

func appName(n int) string { return fmt.Sprintf("app%05d", n) }

// manyAssociations adds standalone associations that match the config: half with the user's own roles, half with stacks.
func manyAssociations(s *scene, size int) (mention string) {
	c := s.addUsualCluster("prod", previous)
	policy := s.ManagedPolicy("AmazonS3ReadOnlyAccess")
	var entries strings.Builder
	for n := range size {
		bound := sandbox.Association{Namespace: "apps", ServiceAccount: appName(n)}
		source := fmt.Sprintf("permissionPolicyARNs: [%q]", policy)
		if n%2 == 0 {
			bound.RoleARN = s.AddRole(sandbox.Role{Name: appName(n), Managed: []string{policy}})
			source = "roleARN: " + bound.RoleARN
		} else {
			bound.RoleARN = s.AddStack(c.StandaloneStack(bound.Namespace, bound.ServiceAccount, policy)).RoleARN
		}
		c.AddAssociation(bound)
		fmt.Fprintf(&entries, standaloneEntry, bound.ServiceAccount, source)
	}
	s.configs[c.Name()] += standaloneSection + entries.String()
	return appName(size - 1)
}

// addRoleSwaps adds associations on roles of ours, each with a Deployment, and a config that gives them the roles that it returns.
func (s *scene) addRoleSwaps(count, replicas int) (c *sandbox.Cluster, roles []string) {
	c = s.addCluster("prod")
	c.AddAddon(sandbox.Addon{Name: agent})
	var entries strings.Builder
	for n := range count {
		old := s.AddStack(c.StandaloneStack("apps", appName(n), s.ManagedPolicy("AmazonS3ReadOnlyAccess"))).RoleARN
		c.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: appName(n), RoleARN: old})
		c.AddWorkload(sandbox.Workload{Namespace: "apps", Name: appName(n), Replicas: replicas})
		roles = append(roles, s.AddRole(sandbox.Role{Name: appName(n)}))
		fmt.Fprintf(&entries, standaloneEntry, appName(n), "roleARN: "+roles[n])
	}
	s.configs[c.Name()] += standaloneSection + entries.String()
	return c, roles
}

// manyPods has one role to retire and one workload to restart for every twenty pods.
func manyPods(s *scene, size int) (mention string) {
	const replicas = 20
	s.addRoleSwaps(size/replicas, replicas)
	return "apps/" + appName(size/replicas-1)
}

func manyStacks(s *scene, size int) (mention string) {
	s.addUsualCluster("prod", previous)
	for n := range size {
		s.AddStack(sandbox.Stack{Name: appName(n), Template: `{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}`})
	}
	return ""
}

// largeFile fills a config, whose versions are still to be pinned, with associations.
// Their tags make them long enough to stay under a cluster's limit of 5,000.
func largeFile(s *scene, kilobytes int) (mention string) {
	const tags = "    tags:\n      team: platform-engineering\n      environment: production\n      cost-centre: shared-infrastructure\n"
	c := s.addUsualCluster("prod", func(string) string { return "latest" })
	var entries strings.Builder
	for n := 0; entries.Len() < kilobytes*1000; n++ {
		fmt.Fprintf(&entries, standaloneEntry, appName(n), "roleARN: arn:aws:iam::"+sandbox.AccountID+":role/"+appName(n))
		entries.WriteString(tags)
	}
	s.configs[c.Name()] += standaloneSection + entries.String()
	return newest(cni)
}
