package fleet

import (
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

type migration = *Answer[*addon.Migration]

// Migrate writes each move where its entry stands. One in a base is written only if all the base's clusters can make it alike.
func (f *Files) Migrate(migrations []migration, stdout io.Writer) error {
	users := map[apis.Position][]migration{}
	for _, m := range migrations {
		for _, layer := range m.Config.Layers() {
			users[layer.Position()] = append(users[layer.Position()], m)
		}
	}
	// The reasons are all found first, so that each names the cluster that is the cause.
	reasons := map[migration]map[addon.ID]string{}
	for _, m := range migrations {
		reasons[m] = map[addon.ID]string{}
		for _, entry := range m.Value.Entries {
			if entry.WhyStays == "" {
				reasons[m][entry.ID] = whyNotShared(m, entry.ID, users)
			}
		}
	}
	moves := map[apis.Position]apis.Moves{}
	for _, m := range migrations {
		for id, why := range reasons[m] {
			if why != "" {
				m.Value.Leave(id, why)
				continue
			}
			at := identityStandsAt(m.Config, id)[0]
			moves[at] = withMove(moves[at], m.Value, id)
			if at != m.Config.Position() {
				m.Value.Bases = append(m.Value.Bases, at.File)
			}
		}
	}
	for _, m := range migrations {
		if m.Value.AddsAgent {
			at := placeForAgent(m, moves, users)
			own := moves[at]
			own.AddsAgent = true
			moves[at] = own
		}
	}
	return f.rewrite(stdout, func(name string, text []byte) ([]byte, error) { return apis.Migrate(name, text, moves) })
}

// identityStandsAt returns the documents that say which role an entry has. For an add-on of which none does, it is the cluster's own if that lists it.
func identityStandsAt(config *apis.ClusterConfig, id addon.ID) (at []apis.Position) {
	var listedAt []apis.Position
	for _, layer := range config.Layers() {
		entry := layer.Addon(id.Name)
		switch {
		case id.Kind == addon.KindServiceAccount && slices.ContainsFunc(layer.IAM.ServiceAccounts, func(a apis.ServiceAccount) bool { return a.Key() == id.String() }):
			at = append(at, layer.Position())
		case id.Kind != addon.KindAddon || entry == nil:
		case entry.DeclaresIdentity() || entry.Policies().Declared():
			at = append(at, layer.Position())
		default:
			listedAt = append(listedAt, layer.Position())
		}
	}
	if len(at) == 0 && len(listedAt) > 0 {
		return listedAt[:1]
	}
	return at
}

func whyNotShared(m migration, id addon.ID, users map[apis.Position][]migration) string {
	at := identityStandsAt(m.Config, id)
	if len(at) > 1 {
		return fmt.Sprintf("its role is spread over %s and %s; put it in one of them", at[0].File, at[1].File)
	}
	for _, other := range users[at[0]] {
		movesAlike := other.Value.ServiceAccounts[id.String()]
		if id.Kind == addon.KindAddon {
			movesAlike = reflect.DeepEqual(other.Value.Addons[id.Name], m.Value.Addons[id.Name])
		}
		if !movesAlike || !slices.Equal(identityStandsAt(other.Config, id), at) {
			return fmt.Sprintf("it stands in the base %s, and cluster %s cannot make the same move; give each its own entry", at[0].File, other.Config.Metadata.Name)
		}
	}
	return ""
}

func withMove(moves apis.Moves, from *addon.Migration, id addon.ID) apis.Moves {
	if moves.Addons == nil {
		moves = apis.Moves{Addons: map[string][]apis.Association{}, ServiceAccounts: map[string]bool{}}
	}
	if id.Kind == addon.KindAddon {
		moves.Addons[id.Name] = from.Addons[id.Name]
	} else {
		moves.ServiceAccounts[id.String()] = true
	}
	return moves
}

// placeForAgent is the furthest base that has a move and whose clusters all need the agent, or else the cluster's own document.
func placeForAgent(m migration, moves map[apis.Position]apis.Moves, users map[apis.Position][]migration) apis.Position {
	for _, layer := range slices.Backward(m.Config.Layers()) {
		at := layer.Position()
		if moves[at].Addons != nil && !slices.ContainsFunc(users[at], func(other migration) bool { return !other.Value.AddsAgent }) {
			return at
		}
	}
	return m.Config.Position()
}
