package addon_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/apis"
)

// moveScene has one service account on IRSA, and a file for each side of its move.
type moveScene struct {
	*scene
	role            string
	onIRSA, moved   *apis.ClusterConfig
	isCharts, isJob bool
	policies        []string
}

func (s *scene) arrangeMove() *moveScene {
	m := &moveScene{scene: s, isCharts: s.oneIn(5), policies: pick(s.dice, []string{s3Policy}, s.dice.policies())}
	kind := pick(s.dice, "Deployment", "Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job")
	m.role, m.isJob = s.webOnIRSA(sandbox.Workload{Kind: kind}), kind == "Job"
	if m.isCharts {
		s.chartsAccount(m.role)
	}
	if s.oneIn(3) {
		s.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "worker", ServiceAccount: "web"})
	}
	if s.oneIn(4) {
		s.gained = append(s.gained, m.role)
		s.EditRole(m.role, func(r *sandbox.Role) { r.Trust = strings.Replace(r.Trust, "[", "["+deployer+",", 1) })
	}
	m.onIRSA = s.config(ownedByPlatform + accounts(webEntry) + "  podIdentityAssociations: []")
	m.moved = s.config(ownedByPlatform + strings.Replace(webMoved, s3Policy, strings.Join(m.policies, ", "), 1) + "  serviceAccounts: []")
	s.allowWarning("keeping the IRSA trust", "wins over IRSA", "did not check", "in another account")
	return m
}

// churn restarts the workload at some moment of the next run, as a deploy or a node's drain would.
func (m *moveScene) churn() (wait func()) {
	var running sync.WaitGroup
	if delay := time.Duration(m.IntN(25000)) * time.Millisecond; m.oneIn(2) && !m.isJob {
		running.Go(func() {
			time.Sleep(delay)
			m.prod.RestartWorkload("apps", "web")
		})
	}
	return running.Wait
}

// A move can be stopped, killed or reverted at any step: no pod starts without its role, and a rerun of either file finishes.
func TestAnyMoveLeavesNoPodWithoutItsRole(t *testing.T) {
	forSeeds(t, max(*cases/4, 1), func(s *scene) {
		m := s.arrangeMove()
		for range 1 + s.IntN(3) {
			s.file, s.planning.Restart = pick(s.dice, m.moved, m.moved, m.onIRSA), !s.oneIn(3)
			if s.SetDenied(); s.oneIn(6) {
				s.withoutKubernetes()
			}
			wait := m.churn()
			s.troubledRun()
			wait()
		}
		s.SetDenied()
		s.equal("pods that had no role", s.prod.PodsWithoutRole("apps", "web"), []string(nil))

		time.Sleep(time.Minute)
		s.file, s.planning.Restart, s.planning.Prune = pick(s.dice, m.moved, m.onIRSA), true, true
		s.rerun()
		s.waitOutStaleTags()
		s.findsNothing(s.file)
		s.checkHandEdits()
		s.equal("stacks", s.stackNames(), []string{webStack})
		if len(s.prod.Identities("apps", "web")) > 0 {
			s.equal("identities", s.prod.Identities("apps", "web"), []string{m.role})
		}
		switch {
		case s.file == m.onIRSA:
			s.equal("annotation and associations", []any{s.annotation("apps/web"), len(s.prod.Associations())}, []any{m.role, 0})
		case m.isJob:
			s.equal("ways", s.ways(m.role), bothWays)
		case m.isCharts:
			s.equal("ways and policies", [][]string{s.ways(m.role), s.world.policies(m.role)}, [][]string{bothWays, slices.Sorted(slices.Values(m.policies))})
		default:
			s.hasMoved(m.role)
			s.equal("policies", s.world.policies(m.role), slices.Sorted(slices.Values(m.policies)))
		}
	})
}
