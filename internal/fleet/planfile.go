package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/addonctl/addonctl/internal/atomicfile"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	// planFormatVersion is the one that is written. Every earlier one is read too.
	planFormatVersion = 2
	maxPlanBytes      = 256 << 20
	// ownerOnly guards the secrets among a plan's values.
	ownerOnly = 0o600
)

type planFile struct {
	Kind          string            `json:"kind"`
	FormatVersion int               `json:"formatVersion"`
	Clusters      []addon.SavedPlan `json:"clusters"`
}

// SavePlans writes the plan of every report to one file.
func SavePlans(path string, reports []*Report) error {
	for _, report := range reports {
		if slices.ContainsFunc(report.Config.Layers(), func(layer *apis.ClusterConfig) bool { return isSameFile(path, layer.Position().File) }) {
			return apis.Refuse("--out would overwrite the config "+path, "name another file")
		}
	}
	file := planFile{Kind: apis.SavedPlanKind, FormatVersion: planFormatVersion}
	for _, report := range reports {
		saved, err := report.Plan.Save()
		if err != nil {
			return err
		}
		file.Clusters = append(file.Clusters, saved)
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(text, '\n'), ownerOnly)
}

func isSameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func readPlans(path string) ([]addon.SavedPlan, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, apis.Problems{unreadable(path, err)}
	}
	defer func() { _ = opened.Close() }()
	var file planFile
	err = json.NewDecoder(io.LimitReader(opened, maxPlanBytes)).Decode(&file)
	switch {
	case file.Kind == apis.SavedPlanKind && (file.FormatVersion < 1 || file.FormatVersion > planFormatVersion):
		return nil, apis.Refuse(fmt.Sprintf("%s has format version %d, and this addonctl reads up to %d", path, file.FormatVersion, planFormatVersion), "use the addonctl that saved it")
	case err != nil || file.Kind != apis.SavedPlanKind || len(file.Clusters) == 0:
		return nil, apis.Refuse(path+" is not a saved plan, or is damaged", "make one with plan --out")
	}
	return file.Clusters, nil
}

// Resume connects to the chosen clusters of a saved plan. It also returns the configs of all its clusters.
func (c *Connector) Resume(ctx context.Context, path string, choice Choice) ([]Member, []*apis.ClusterConfig, error) {
	plans, err := readPlans(path)
	if err != nil {
		return nil, nil, err
	}
	configs := make([]*apis.ClusterConfig, len(plans))
	for i, saved := range plans {
		if configs[i], err = saved.LoadConfig(path); err != nil {
			return nil, nil, err
		}
	}
	chosen, err := choice.From(configs)
	if err != nil {
		return nil, nil, err
	}
	members, err := c.Connect(ctx, chosen...)
	for i := range members {
		members[i].Saved = &plans[slices.Index(configs, members[i].Config)]
	}
	return members, configs, err
}
