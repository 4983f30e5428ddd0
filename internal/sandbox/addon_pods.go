package sandbox

import (
	"slices"
	"strings"
)

const eksManager = "eks"

var daemonSets = []string{"aws-node", "kube-proxy", "eks-pod-identity-agent"}

// workloads returns one for each of the add-on's service accounts, and makes those that are missing.
func (ad *addon) workloads() (own []*workload) {
	accounts := sortedKeys(ad.owned)
	for _, known := range findProduct(ad.Name).releaseOrNearest(ad.Version).identities {
		accounts = append(accounts, known.serviceAccount)
	}
	for _, w := range ad.madeWorkloads {
		accounts = append(accounts, w.ServiceAccount)
	}
	if len(accounts) == 0 {
		accounts = []string{strings.ReplaceAll(ad.Name, "_", "-")}
	}
	slices.Sort(accounts)
	for _, account := range slices.Compact(accounts) {
		spec := Workload{Namespace: ad.Namespace, Name: strings.TrimSuffix(account, "-sa"), ServiceAccount: account}
		if slices.Contains(daemonSets, account) {
			spec.Kind = kindDaemonSet
		}
		w := ad.cluster.workloads[qualified(spec.Namespace, spec.Name)] // preserved, or self-managed
		if w == nil {
			w = ad.cluster.addWorkload(spec)
		}
		own = append(own, w)
	}
	ad.madeWorkloads = own
	return own
}

// annotate gives the add-on's service accounts an IRSA role, or takes theirs away.
func (ad *addon) annotate(roleARN string) {
	for _, w := range ad.workloads() {
		account := ad.cluster.serviceAccounts[w.accountKey()]
		if account == nil {
			account = ad.cluster.putServiceAccount(ServiceAccount{Namespace: w.Namespace, Name: w.ServiceAccount})
		}
		// EKS takes off only an annotation of its own.
		if roleARN != "" {
			account.annotations[roleAnnotation] = managedField{roleARN, eksManager}
		} else if manager := account.annotations[roleAnnotation].manager; manager == eksManager {
			account.annotations.set(roleAnnotation, nil, manager)
		}
		ad.cluster.touch(account)
	}
}

// arrangePods starts the pods of an add-on that is added. With an oldRole, an update has left them on that.
func (ad *addon) arrangePods(oldRole string) {
	c := ad.cluster
	ad.annotate(ad.IRSARole)
	for _, w := range ad.workloads() {
		if len(w.pods) == 0 {
			w.startLongAgo()
		}
		if oldRole == "" {
			continue
		}
		cached := trustsPods(c.account.roleByARN(oldRole).Trust)
		for _, p := range w.pods {
			p.onPodIdentity, p.irsaRole = cached, oldRole
			if cached {
				p.irsaRole = ""
			}
		}
		c.pastRoles[w.accountKey()] = []pastRole{{oldRole, c.account.clock.now}}
	}
	if oldRole != "" {
		for _, owned := range ad.owned {
			owned.modifiedAt = c.account.clock.stamp()
		}
	}
}

// startStuckPod adds a pod that no node has room for.
func (ad *addon) startStuckPod() {
	w := ad.workloads()[0]
	w.revision++
	w.admit(ad.cluster.account.clock.now, Unschedulable)
}

func (ad *addon) replacePods() {
	for _, w := range ad.workloads() {
		w.replaceAll()
	}
}

func (ad *addon) deleteWorkloads() {
	c := ad.cluster
	for _, w := range ad.workloads() {
		w.stop()
		w.isDeleted = true
		delete(c.workloads, qualified(w.Namespace, w.Name))
		delete(c.serviceAccounts, w.accountKey())
	}
}
