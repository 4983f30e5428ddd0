package apis

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamledit"
)

// Pins holds the version to write for each add-on, by where the document that is to have it begins.
type Pins map[Position]map[string]string

// Pin returns a file with the given versions written in and no other byte changed.
func Pin(name string, file []byte, pins Pins) ([]byte, error) {
	edited, err := rewrite(name, file, func(editor *yamledit.Editor, root *yaml.Node, config *ClusterConfig) {
		for i := range config.Addons {
			addon := &config.Addons[i]
			version, pinned := pins[config.Position()][strings.ToLower(addon.Name)]
			// An alias is rewritten even if it is right today, as its anchor may be about to change.
			if entry := child(root, "addons").Content[i]; pinned && (version != addon.Version || hasAliasedVersion(entry)) {
				addon.Version = version
				editor.Set(entry, "version", version, "name")
			}
		}
	})
	if errors.Is(err, errCannotRewrite) {
		err = Problems{{Position: Position{File: name}, Message: "the versions cannot be written without changing something else",
			Remedy: "give each add-on its own name and version, on one line each and without aliases"}}
	}
	return edited, err
}

func hasAliasedVersion(entry *yaml.Node) bool {
	i := yamledit.Index(entry, "version")
	return i >= 0 && yamledit.Child(entry, i).Kind == yaml.AliasNode
}
