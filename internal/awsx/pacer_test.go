package awsx_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	m.Run()
}

// The clock is fake, so this counts simulated seconds and is no timed test.
func TestClientsThatShareAPacerSettleNearTheServicesRate(t *testing.T) {
	for _, limit := range []float64{2, 20, 100} {
		synctest.Test(t, func(t *testing.T) {
			account := sandbox.New(sandbox.Options{LogCalls: true, RateLimits: map[string]float64{"eks": limit}, Timing: sandbox.Timing{Call: 80 * time.Millisecond}})
			shared := new(awsx.Pacer).Attach(account.Config())
			clients := make([]*eks.Client, int(limit)*30)
			for i := range clients {
				if clients[i] = clients[i%4]; i < 4 {
					clients[i] = eks.NewFromConfig(awsx.Harden(shared))
				}
			}
			start := time.Now()
			err := parallel.Each(t.Context(), clients, func(ctx context.Context, client *eks.Client) error {
				_, err := client.ListClusters(ctx, &eks.ListClustersInput{})
				return err
			})
			if took, sent := time.Since(start), len(account.Calls()); err != nil || took > 40*time.Second || sent > 2*len(clients) {
				t.Errorf("at %v a second, %d calls took %v and %d attempts: %v", limit, len(clients), took, sent, err)
			}
		})
	}
}
