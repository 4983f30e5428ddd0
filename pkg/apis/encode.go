package apis

import "github.com/addonctl/addonctl/internal/yamltree"

// YAML writes a config, or a part of one, as a file would hold it.
func YAML(config any) string {
	text, err := yamltree.Encode(config)
	if err != nil {
		return "# " + err.Error() + "\n"
	}
	return text
}
