package sandbox

import (
	"encoding/json"
	"time"
)

// Outcome is how a rollout ends.
type Outcome int

// The outcomes. In none of them are the add-on's roles put back.
const (
	OK       Outcome = iota
	Conflict         // UPDATE_FAILED with the earlier version and values, or CREATE_FAILED
	Degraded         // the update fails, but the new version and values stay
	Recovers         // like Degraded, then ACTIVE after as long again
	Stuck            // it never ends
)

// maxCoreDNSReplicas is as many as a cluster's nodes have room for.
const maxCoreDNSReplicas = 50

var (
	issueConflict = Issue{"ConfigurationConflict", "Conflicts found when trying to apply. Will not continue due to " +
		"resolve conflicts mode. Conflicts: Deployment.apps - .spec.template.spec.containers.args"}
	issueReplicas     = Issue{"InsufficientNumberOfReplicas", "The add-on is unhealthy because it doesn't have the desired number of replicas."}
	issueSubscription = Issue{"AddonSubscriptionNeeded", "The account has no AWS Marketplace subscription for this add-on."}
)

// rollout is the slow part of creating or updating an add-on.
type rollout struct {
	duration  time.Duration
	update    *update // nil when creating
	conflicts bool    // it runs into a field that was edited by hand
	keepsPods bool    // nothing in the pods' template changes
	revert    func()  // puts back what a conflict keeps from being applied
}

func (ad *addon) rollOut(r rollout) {
	outcome := ad.nextOutcome(r)
	if outcome != Conflict {
		ad.annotate(ad.IRSARole)
	}
	if outcome != OK && outcome != Conflict && !r.keepsPods {
		ad.startStuckPod()
	}
	if outcome == Stuck {
		ad.cancel()
		return
	}
	ad.schedule(&ad.cluster.account.clock, r.duration, func() { ad.finish(r, outcome) })
}

func (ad *addon) nextOutcome(r rollout) Outcome {
	outcome := OK
	if len(ad.Outcomes) > 0 {
		outcome, ad.Outcomes = ad.Outcomes[0], ad.Outcomes[1:]
	}
	switch {
	case outcome != OK:
		return outcome
	case r.conflicts:
		return Conflict
	case ad.wantsTooManyReplicas():
		return Degraded
	}
	return OK
}

func (ad *addon) wantsTooManyReplicas() bool {
	if ad.Name != "coredns" || ad.Values == "" {
		return false
	}
	var values struct{ ReplicaCount float64 }
	text, err := toJSON(ad.Values)
	return err == nil && json.Unmarshal(text, &values) == nil && values.ReplicaCount > maxCoreDNSReplicas
}

func (ad *addon) finish(r rollout, outcome Outcome) {
	a := ad.cluster.account
	failed := statusUpdateFailed
	if r.update == nil {
		failed = statusCreateFailed
	}
	switch {
	case a.unsubscribed && findProduct(ad.Name).owner == ownerMarketplace:
		ad.fail(r, failed, issueSubscription)
	case outcome == Conflict:
		if r.revert != nil {
			r.revert()
		}
		ad.fail(r, failed, issueConflict)
	case outcome == OK:
		ad.becomeHealthy(r)
		if r.update != nil {
			r.update.Status = updateSuccessful
		}
	default:
		ad.fail(r, statusDegraded, issueReplicas)
		if outcome == Recovers {
			ad.schedule(&a.clock, r.duration, func() { ad.becomeHealthy(r) })
		}
	}
}

func (ad *addon) becomeHealthy(r rollout) {
	ad.Status, ad.Issues = statusActive, nil
	if !r.keepsPods {
		ad.replacePods()
	}
}

func (ad *addon) fail(r rollout, status string, issue Issue) {
	ad.Status, ad.Issues = status, []Issue{issue}
	if r.update != nil {
		r.update.fail(issue)
	}
}

// interrupt abandons whatever work is under way.
func (ad *addon) interrupt() {
	ad.cancel()
	if n := len(ad.updates); n > 0 && ad.updates[n-1].Status == updateInProgress {
		ad.updates[n-1].Status = "Cancelled"
	}
}

func (ad *addon) startDeleting(preserve bool) {
	c, a := ad.cluster, ad.cluster.account
	ad.interrupt()
	ad.Status = statusDeleting
	ad.schedule(&a.clock, a.opts.Timing.rollout(ad.Name), func() {
		if !preserve {
			ad.deleteWorkloads()
			ad.setAssociations(nil)
		}
		delete(c.addons, ad.Name)
		delete(a.tagsByARN, ad.ARN)
	})
}
