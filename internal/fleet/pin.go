package fleet

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Pinned is what pin did to one entry of one file.
type Pinned struct {
	File, Addon string
	// To is "" if the entry was left, and Note then says why.
	From, To, Note string
}

// sharedEntry is where one add-on's version stands, with the clusters that take it from there.
type sharedEntry struct {
	at    apis.Position
	addon string
	users []*Answer[map[string]addon.Pin]
}

// Pin writes each version where it stands. A base gets one that suits all its clusters, or is left.
// So is one that a cluster uses which was not chosen.
func (f *Files) Pin(resolved []*Answer[map[string]addon.Pin], stdout io.Writer) (done []Pinned, err error) {
	pins := apis.Pins{}
	for _, entry := range sharedEntries(resolved) {
		pinned := entry.choose()
		if other := f.unchosenUser(entry); other != nil && pinned.To != pinned.From {
			pinned.To, pinned.Note = "", "cluster "+other.Metadata.Name+" uses it too, and is not chosen; list the add-on in a file that only the chosen ones use"
		}
		isInBase := entry.at != entry.users[0].Config.Position()
		if isInBase && pinned.To != "" && pinned.Note == "" {
			pinned.Note = "this is a base, so it changes every cluster that uses it"
		}
		if pinned.To != "" {
			if pins[entry.at] == nil {
				pins[entry.at] = map[string]string{}
			}
			pins[entry.at][entry.addon] = pinned.To
		}
		if pinned.To == "" || pinned.To != pinned.From {
			done = append(done, pinned)
		}
	}
	return done, f.rewrite(stdout, func(name string, text []byte) ([]byte, error) { return apis.Pin(name, text, pins) })
}

func (f *Files) unchosenUser(entry *sharedEntry) *apis.ClusterConfig {
	for _, config := range f.Configs() {
		isChosen := func(user *Answer[map[string]addon.Pin]) bool { return user.Config.Position() == config.Position() }
		if config.VersionStandsAt(entry.addon) == entry.at && !slices.ContainsFunc(entry.users, isChosen) {
			return config
		}
	}
	return nil
}

func sharedEntries(resolved []*Answer[map[string]addon.Pin]) (entries []*sharedEntry) {
	type key struct {
		at    apis.Position
		addon string
	}
	known := map[key]*sharedEntry{}
	for _, answer := range resolved {
		for _, listed := range answer.Config.Addons {
			if _, isPinned := answer.Value[listed.Name]; !isPinned {
				continue
			}
			k := key{answer.Config.VersionStandsAt(listed.Name), listed.Name}
			if known[k] == nil {
				known[k] = &sharedEntry{at: k.at, addon: k.addon}
				entries = append(entries, known[k])
			}
			known[k].users = append(known[k].users, answer)
		}
	}
	return entries
}

func (e *sharedEntry) choose() Pinned {
	first := e.users[0]
	pinned := Pinned{File: e.at.File, Addon: e.addon, From: first.Config.Addon(e.addon).Version}
	// Each cluster's own version comes first, the lowest of them ahead.
	var own []version.Version
	for _, user := range e.users {
		own = append(own, user.Value[e.addon].Version)
	}
	slices.SortFunc(own, version.Compare)
	for _, v := range slices.Concat(own, first.Value[e.addon].Others) {
		if !slices.ContainsFunc(e.users, func(user *Answer[map[string]addon.Pin]) bool { return !slices.Contains(user.Value[e.addon].Others, v) }) {
			pinned.To = string(v)
			break
		}
	}
	for _, user := range e.users {
		switch pin := user.Value[e.addon]; {
		case pinned.To == "" && pin.Version != first.Value[e.addon].Version:
			pinned.Note = fmt.Sprintf("no version suits all its clusters: %s needs %s, and %s needs %s; give each its own",
				first.Config.Metadata.Name, first.Value[e.addon].Version, user.Config.Metadata.Name, pin.Version)
		case pin.IsEarly && pinned.To != "":
			pinned.Note = "apply it after the control plane's upgrade"
		}
	}
	return pinned
}

// VersionsIn returns the exact versions of the one config in a file, which may be a base, and notes on the entries that have none.
// It has to have one for each of names.
func VersionsIn(ctx context.Context, path string, names []string, stdin io.Reader) (versions map[string]string, notes []string, err error) {
	files, err := Load(ctx, []string{path}, stdin, apis.Loader{NamesOnly: true, SkipServiceAccounts: true, MayBeBase: true})
	if err != nil {
		return nil, nil, err
	}
	configs := files.Configs()
	if len(configs) != 1 {
		return nil, nil, apis.Refuse(fmt.Sprintf("--from takes one config, and %s holds %d", path, len(configs)), "name one file")
	}
	versions = map[string]string{}
	for _, entry := range configs[0].Addons {
		spec, _ := version.ParseSpec(entry.Version)
		versions[entry.Name] = string(spec.Exact())
		if spec.Exact() == "" {
			notes = append(notes, fmt.Sprintf("%s is left, as %s has no exact version of it; pin that file first", entry.Name, displayName(path)))
		}
	}
	for _, name := range names {
		if versions[name] == "" {
			return nil, nil, apis.Refuse(fmt.Sprintf("%s has no exact version of %s", displayName(path), name), "pin that file first")
		}
	}
	return versions, notes, nil
}
