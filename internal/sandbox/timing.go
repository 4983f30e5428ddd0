package sandbox

import "time"

// Timing says how long the services take.
type Timing struct {
	Call         time.Duration            // one round trip
	CallOf       map[string]time.Duration // overrides Call, by action
	Rollout      time.Duration            // creating, updating or deleting an add-on
	RolloutOf    map[string]time.Duration // overrides Rollout, by add-on
	EmptyRollout time.Duration            // an update that changes nothing
	ChangeSet    time.Duration            // preparing a change set that holds changes
	StackWrite   time.Duration            // creating or updating a stack
	StackDelete  time.Duration            // deleting or rolling back a stack
	IAMLag       time.Duration            // until EKS can see a new role
	StaleRead    time.Duration            // until every read shows an accepted write
	WebhookLag   time.Duration            // until new pods get a standalone association's change
	PodStart     time.Duration            // until a new pod is ready
	PodStop      time.Duration            // until a terminating pod has ended
}

// QuickTiming is slow enough to watch and quick enough for a demonstration.
func QuickTiming() Timing {
	return Timing{
		Call:         5 * time.Millisecond,
		Rollout:      1500 * time.Millisecond,
		EmptyRollout: 400 * time.Millisecond,
		ChangeSet:    300 * time.Millisecond,
		StackWrite:   800 * time.Millisecond,
		StackDelete:  500 * time.Millisecond,
		PodStart:     300 * time.Millisecond,
		PodStop:      200 * time.Millisecond,
	}
}

// RealisticTiming is near what AWS takes. The rollouts of vpc-cni, coredns,
// kube-proxy and the EBS driver come from users' logs; the rest is assumed.
func RealisticTiming() Timing {
	return Timing{
		Call:    80 * time.Millisecond,
		Rollout: 60 * time.Second,
		RolloutOf: map[string]time.Duration{
			"aws-ebs-csi-driver":     57 * time.Second,
			"aws-efs-csi-driver":     50 * time.Second,
			"coredns":                58 * time.Second,
			"eks-pod-identity-agent": 35 * time.Second,
			"kube-proxy":             40 * time.Second,
			"metrics-server":         45 * time.Second,
			"vpc-cni":                84 * time.Second,
		},
		EmptyRollout: 8 * time.Second,
		ChangeSet:    5 * time.Second,
		StackWrite:   22 * time.Second,
		StackDelete:  12 * time.Second,
		WebhookLag:   10 * time.Second,
		PodStart:     5 * time.Second,
		PodStop:      3 * time.Second,
	}
}

func (t Timing) rollout(addon string) time.Duration {
	if d, ok := t.RolloutOf[addon]; ok {
		return d
	}
	return t.Rollout
}
