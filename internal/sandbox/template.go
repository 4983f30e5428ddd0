package sandbox

import (
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	typeRole   = "AWS::IAM::Role"
	typePolicy = "AWS::IAM::Policy"
	typeStack  = "AWS::CloudFormation::Stack"

	maxTemplateBytes = 51200
	maxDescription   = 1024
)

type template struct {
	Description string
	Resources   map[string]resource
	Outputs     map[string]struct{ Value any }

	body string
}

type resource struct {
	Type                string
	Properties          map[string]any
	DeletionPolicy      string
	UpdateReplacePolicy string
}

func parseTemplate(body string) (*template, error) {
	text := []byte(body)
	if !json.Valid(text) {
		var root yaml.Node
		if err := yaml.Unmarshal(text, &root); err != nil {
			return nil, formatError("YAML not well-formed.")
		}
		plain, err := plainValue(&root)
		if err != nil {
			return nil, formatError(err.Error())
		}
		text = []byte(mustJSON(plain))
	}
	parsed := &template{body: body}
	if err := json.Unmarshal(text, parsed); err != nil {
		return nil, formatError("unsupported structure.")
	}
	return parsed, nil
}

// plainValue converts YAML as CloudFormation does: scalars keep their text, so
// that 2012-10-17 is no date, and a tag such as !Sub is short for a function.
func plainValue(node *yaml.Node) (any, error) {
	children := make([]any, len(node.Content))
	for i, child := range node.Content {
		var err error
		if children[i], err = plainValue(child); err != nil {
			return nil, err
		}
	}
	var value any
	switch node.Kind {
	case yaml.AliasNode:
		return nil, errors.New("YAML aliases are not allowed in CloudFormation templates")
	case yaml.DocumentNode:
		return children[0], nil
	case yaml.SequenceNode:
		value = children
	case yaml.MappingNode:
		mapping := map[string]any{}
		for i := 0; i < len(children); i += 2 {
			mapping[node.Content[i].Value] = children[i+1]
		}
		value = mapping
	default:
		value = node.Value
	}
	switch {
	case node.Tag == "!!null":
		return nil, nil
	case node.Tag == "!Ref":
		return map[string]any{"Ref": value}, nil
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		return map[string]any{"Fn::" + node.Tag[1:]: value}, nil
	}
	return value, nil
}

// check returns why CloudFormation would refuse the template outright.
func (t *template) check() error {
	switch {
	case len(t.body) > maxTemplateBytes:
		return constraintError("templateBody", "have length less than or equal to 51200")
	case len(t.Description) > maxDescription:
		return formatError("'Description' length is greater than 1024.")
	case len(t.Resources) == 0:
		return formatError("At least one Resources member must be defined.")
	}
	for _, id := range sortedKeys(t.Resources) {
		if !isLogicalID(id) {
			return formatError("Resource name " + id + " is non alphanumeric.")
		}
		if kind := t.Resources[id].Type; kind != typeRole && kind != typePolicy {
			return formatError("Unrecognized resource types: [" + kind + "]")
		}
	}
	return nil
}

func (t *template) namesRole() bool {
	for _, r := range t.Resources {
		if _, named := r.Properties["RoleName"]; named {
			return true
		}
	}
	return false
}

func formatError(problem string) error {
	return validationError.with("Template format error: %s", problem)
}
