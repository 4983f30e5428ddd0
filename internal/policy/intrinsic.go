package policy

import (
	"strings"
)

// resolve evaluates the CloudFormation functions that depend only on the
// cluster, so that two spellings of one value compare equal. It leaves the rest.
func resolve(value any, c Cluster) any {
	switch value := value.(type) {
	case []any:
		resolved := make([]any, len(value))
		for i, item := range value {
			resolved[i] = resolve(item, c)
		}
		return resolved
	case map[string]any:
		resolved := make(map[string]any, len(value))
		for key, child := range value {
			resolved[key] = resolve(child, c)
		}
		if text, known := evaluate(resolved, c); known {
			return text
		}
		return resolved
	}
	return value
}

func evaluate(function map[string]any, c Cluster) (text string, known bool) {
	if len(function) != 1 {
		return "", false
	}
	if join, ok := function["Fn::Join"].([]any); ok && len(join) == 2 {
		var parts []string
		glue, ok := join[0].(string)
		if !ok || convert(join[1], &parts) != nil {
			return "", false
		}
		return strings.Join(parts, glue), true
	}
	text, known = function["Fn::Sub"].(string)
	if name, ok := function["Ref"].(string); ok {
		text, known = "${"+name+"}", true
	}
	if !known {
		return "", false
	}
	text = strings.NewReplacer("${AWS::Partition}", c.Partition, "${AWS::Region}", c.Region, "${AWS::AccountId}", c.Account).Replace(text)
	if strings.Count(text, "${") != strings.Count(text, "${!") {
		return "", false
	}
	return strings.ReplaceAll(text, "${!", "${"), true
}
