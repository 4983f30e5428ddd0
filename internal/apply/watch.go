package apply

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/observe"
	"github.com/addonctl/addonctl/internal/plan"
)

const (
	soakInterval = 10 * time.Second
	// justConfirmed is how long an add-on that was found healthy needs no second look.
	justConfirmed = 500 * time.Millisecond
)

// Soak is a time through which add-ons have to stay healthy. The zero Soak looks once.
type Soak struct {
	For time.Duration
	// Stop, once closed, ends it early with no verdict.
	Stop <-chan struct{}
}

// Watch checks that the add-ons of a plan that was applied are still healthy, and fails the outcome of any that is not.
func Watch(ctx context.Context, reader *observe.Reader, p *plan.Plan, result *Result, options Options, soak Soak) {
	newRun(reader, p, options).watch(ctx, result, soak, math.MaxInt64)
}

// watch leaves out the changes that took longer than until to end.
func (r *run) watch(ctx context.Context, result *Result, soak Soak, until time.Duration) {
	stop, stopAll := context.WithCancel(context.Background())
	defer stopAll()
	var running sync.WaitGroup
	for i, change := range r.plan.Changes {
		outcome := &result.Outcomes[i]
		steps, isAddon := change.Steps.(*plan.AddonSteps)
		if !isAddon || steps.Delete || outcome.Status != Changed && outcome.Status != Unchanged || outcome.Elapsed > until {
			continue
		}
		running.Go(func() {
			t := r.newTask(newReporter(r, change), r.plan.Input, change)
			t.outcome = *outcome
			d := &addonDriver{task: t, steps: steps, watch: podWatch{started: time.Now()}, restarted: true}
			if err := d.staysHealthy(ctx, soak, stop.Done()); err != nil {
				stopAll()
				t.lastStep = "watching that it stays healthy"
				t.setError(ctx, d.explainFromPods(ctx, err))
			}
			t.started = t.started.Add(-outcome.Elapsed)
			if finished := t.finish(); !finished.Status.OK() || len(finished.Warnings) > len(outcome.Warnings) {
				*outcome = finished
			}
		})
	}
	running.Wait()
}

// staysHealthy gives the add-on a while to settle at the start and at the end. In between, one unhealthy read fails it.
func (d *addonDriver) staysHealthy(ctx context.Context, soak Soak, otherFailed <-chan struct{}) error {
	for end, isFirst := time.Now().Add(soak.For), true; ; isFirst = false {
		live, err := d.aws.DescribeAddon(ctx, d.plan.Cluster.Name, d.name())
		isLast, check := !time.Now().Before(end), &healthCheck{addonDriver: d, isFresh: true}
		isAccepted := live != nil && live.Status == types.AddonStatusDegraded && d.options.AllowDegraded
		switch {
		case awsx.IsTransient(err) && !isLast, live.Active(), live.Busy() && !isLast:
		case err != nil:
			return err
		case isFirst || isAccepted || live == nil || live.Busy():
			if _, err := check.wait(ctx, min(degradedWait, d.options.Timeout)); err != nil {
				return err
			}
		default:
			return unhealthy("during the soak it became "+string(live.Status), live.Issues)
		}
		if isLast {
			return nil
		}
		select {
		case <-time.After(min(soakInterval, time.Until(end))):
		case <-soak.Stop:
			return nil
		case <-otherFailed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
