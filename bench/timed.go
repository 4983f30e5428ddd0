package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// workload is a situation for a tool to deal with.
type workload struct {
	name       string
	timed      bool // the services take their realistic time
	rateLimits map[string]float64
	arrange    func(*scene) task
}

// task is what to do in an arranged scene, and how to judge it.
type task struct {
	args   []string                  // for addonctl, if not an update from the configs
	wanted func(addon string) string // the versions that the configs ask for, if that is all they do
	floor  time.Duration
	verify func(output string) error
}

func timedWorkloads() []workload {
	return []workload{
		{name: "noop", timed: true, arrange: noop},
		{name: "upgrade", timed: true, arrange: upgrade},
		{name: "identity", timed: true, arrange: identity},
		{name: "restart", timed: true, arrange: restart},
		{name: "migration", timed: true, arrange: migration},
		{name: "fleet", timed: true, arrange: fleet, rateLimits: rateLimits},
		{name: "rollout", timed: true, arrange: rollout, rateLimits: rateLimits},
		{name: "wide", timed: true, arrange: wide},
		{name: "roles", timed: true, arrange: roles, rateLimits: rateLimits},
		{name: "accounts", timed: true, arrange: accounts, rateLimits: rateLimits},
		{name: "policies", timed: true, arrange: policies, rateLimits: rateLimits},
		{name: "rebind", timed: true, arrange: rebind, rateLimits: rateLimits},
		{name: "retire", timed: true, arrange: retire, rateLimits: rateLimits},
		{name: "prune", timed: true, arrange: prune, rateLimits: rateLimits},
	}
}

func (s *scene) versionsTask(wanted func(string) string, floor time.Duration) task {
	return task{wanted: wanted, floor: floor, verify: func(string) error { return s.checkVersions(wanted) }}
}

// noop has nothing to change. Its floor is three calls, each of which needs the one before.
func noop(s *scene) task {
	s.addUsualCluster("prod", previous)
	return s.versionsTask(previous, 3*s.timing.Call)
}

// upgrade moves every add-on up one version. Its floor is the slowest rollout.
func upgrade(s *scene) task {
	s.addUsualCluster("prod", newest)
	return s.versionsTask(newest, s.timing.RolloutOf[cni])
}

const (
	adotMetrics = "adot-col-prom-metrics"
	adotTraces  = "adot-col-otlp-ingest"
	adotLogs    = "adot-col-container-logs"

	metricsPolicy = "CloudWatchAgentServerPolicy"
	logsPolicy    = "CloudWatchLogsFullAccess"

	identityConfig = `addons:
- name: adot
  podIdentityAssociations:
  - namespace: opentelemetry-operator-system
    serviceAccountName: %s
    permissionPolicyARNs: [%q]
  - namespace: opentelemetry-operator-system
    serviceAccountName: %s
    permissionPolicyARNs: [%q]
- name: vpc-cni
  useDefaultPodIdentityAssociations: true
- name: aws-ebs-csi-driver
  attachPolicyARNs: [%q]
`
)

// identity changes, adds and removes a role of adot's, moves vpc-cni from IRSA
// to pod identity, and swaps the policy of the EBS driver's IRSA role. Its
// floor is vpc-cni's chain: a new stack, a rollout, the end of its old pods, and the old stack's deletion.
func identity(s *scene) task {
	c := s.addCluster("prod")
	irsaRole := func(addon, policy string) string {
		return s.AddStack(c.IRSAStack(addon, s.ManagedPolicy(policy))).RoleARN
	}
	metricsRole := s.addPodRole(c, "adot", adotMetrics, "AmazonPrometheusRemoteWriteAccess")
	tracesRole := s.addPodRole(c, "adot", adotTraces, "AWSXrayWriteOnlyAccess")
	for _, installed := range []sandbox.Addon{
		{Name: agent},
		{Name: "adot", Associations: map[string]string{adotMetrics: metricsRole, adotTraces: tracesRole}},
		{Name: cni, IRSARole: irsaRole(cni, "AmazonEKS_CNI_Policy")},
		{Name: ebs, IRSARole: irsaRole(ebs, "service-role/AmazonEBSCSIDriverPolicy")},
	} {
		installed.Version = previous(installed.Name)
		c.AddAddon(installed)
	}
	s.configs[c.Name()] += fmt.Sprintf(identityConfig,
		adotMetrics, s.ManagedPolicy(metricsPolicy), adotLogs, s.ManagedPolicy(logsPolicy), s.ManagedPolicy(ebsPolicy))

	verify := func(string) error {
		addons, roles := c.Addons(), s.Roles()
		holds := func(roleARN, policy string) error {
			return expect("a role's policies", roles[roleARN].Managed, s.ManagedPolicy(policy))
		}
		adotRoles := addons["adot"].Associations
		return errors.Join(
			s.checkVersions(previous),
			expect("adot's service accounts", sortedKeys(adotRoles), adotLogs, adotMetrics),
			expect("adot's kept role", []string{adotRoles[adotMetrics]}, metricsRole),
			holds(metricsRole, metricsPolicy),
			holds(adotRoles[adotLogs], logsPolicy),
			holds(addons[cni].Associations["aws-node"], "AmazonEKS_CNI_Policy"),
			holds(addons[ebs].IRSARole, ebsPolicy),
			expect("the stacks", sortedKeys(s.Stacks()), c.PodIdentityStack("adot", adotLogs).Name,
				c.PodIdentityStack("adot", adotMetrics).Name, c.IRSAStack(ebs).Name, c.PodIdentityStack(cni, "aws-node").Name),
		)
	}
	return task{floor: s.timing.StackWrite + s.timing.RolloutOf[cni] + s.timing.PodStop + s.timing.StackDelete, verify: verify}
}

// restart gives twenty associations another role, and restarts a Deployment of two pods for each. Its
// floor is the webhook's lag, two pods' starts, the end of the last old pod, and a stack's deletion.
func restart(s *scene) task {
	const count = 20
	c, roles := s.addRoleSwaps(count, 2)
	verify := func(string) error {
		err := expect("the stacks", sortedKeys(s.Stacks()))
		for n, role := range roles {
			err = errors.Join(err, expect(appName(n)+"'s identities", c.Identities("apps", appName(n)), role))
		}
		return err
	}
	t := s.timing
	return task{args: []string{"update", "-f", configPath("prod"), "--restart"}, floor: t.WebhookLag + 2*t.PodStart + t.PodStop + t.StackDelete, verify: verify}
}

// migration moves twenty workloads of two pods from IRSA to pod identity. Its floor is
// a stack's update, the webhook's lag, two pods' starts, the end of the last old pod, and another update.
func migration(s *scene) task {
	c, policy, roles := s.addCluster("prod"), s.ManagedPolicy("AmazonS3ReadOnlyAccess"), map[string]string{}
	c.AddAddon(sandbox.Addon{Name: agent})
	s.configs["prod"] += "iam:\n  podIdentityAssociations:\n"
	for n := range 20 {
		roles[appName(n)] = c.AddIRSAAccount("apps", appName(n), policy)
		c.AddWorkload(sandbox.Workload{Namespace: "apps", Name: appName(n)})
		s.configs["prod"] += fmt.Sprintf("  - {namespace: apps, serviceAccountName: %s, permissionPolicyARNs: [%q]}\n", appName(n), policy)
	}
	verify := func(string) (err error) {
		for name, role := range roles {
			err = errors.Join(err, expect(name+"'s identities", c.Identities("apps", name), role), expect("pods with no role", c.PodsWithoutRole("apps", name)))
			if strings.Contains(s.Roles()[role].Trust, c.Issuer()) {
				err = errors.Join(err, fmt.Errorf("the role of %s still trusts IRSA", name))
			}
		}
		return err
	}
	t := s.timing
	floor := 2*(t.ChangeSet+t.StackWrite+t.PodStart) + t.WebhookLag + t.PodStop
	return task{args: []string{"update", "-f", configPath("prod"), "--restart"}, floor: floor, verify: verify}
}

func expect(what string, got []string, want ...string) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s: got %q, want %q", what, got, want)
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// scaledTiming leaves the latency of a call as it is.
func scaledTiming(scale float64) sandbox.Timing {
	t := sandbox.RealisticTiming()
	scaled := func(d time.Duration) time.Duration { return time.Duration(float64(d) * scale) }
	for _, d := range []*time.Duration{&t.Rollout, &t.EmptyRollout, &t.ChangeSet, &t.StackWrite, &t.StackDelete, &t.WebhookLag, &t.PodStart, &t.PodStop} {
		*d = scaled(*d)
	}
	for addon, d := range t.RolloutOf {
		t.RolloutOf[addon] = scaled(d)
	}
	return t
}
