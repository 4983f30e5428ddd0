package sandbox

import (
	"cmp"
	"strings"
)

// resolver evaluates a template's functions, and remembers the first that it could not.
type resolver struct {
	names map[string]string // what Ref, Fn::GetAtt and Fn::Sub can name
	err   error
}

// render returns a copy of the template with its functions evaluated, given the
// ARNs of its roles by logical ID. A role without one stands for itself.
func (s *stack) render(t *template, roleARNs map[string]string) (*template, error) {
	a := s.account
	r := resolver{names: map[string]string{
		"AWS::AccountId": AccountID, "AWS::Partition": a.opts.Partition, "AWS::Region": a.opts.Region,
		"AWS::StackId": s.id, "AWS::StackName": s.name, "AWS::URLSuffix": a.urlSuffix(),
	}}
	for id := range t.Resources {
		arn := cmp.Or(roleARNs[id], id)
		r.names[id], r.names[id+".Arn"] = lastSegment(arn), arn
	}
	rendered := &template{Description: t.Description, Resources: map[string]resource{}, Outputs: map[string]struct{ Value any }{}, body: t.body}
	for id, declared := range t.Resources {
		declared.Properties = r.resolveEach(declared.Properties)
		rendered.Resources[id] = declared
	}
	for key, output := range t.Outputs {
		output.Value = r.text(output.Value)
		rendered.Outputs[key] = output
	}
	return rendered, r.err
}

func (r *resolver) fail(problem string) { r.err = cmp.Or(r.err, formatError(problem)) }

func (r *resolver) resolve(node any) any {
	switch node := node.(type) {
	case nil:
		r.fail("'null' values are not allowed in templates")
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			items[i] = r.resolve(item)
		}
		return items
	case map[string]any:
		for name, argument := range node {
			if len(node) == 1 && (name == "Ref" || strings.HasPrefix(name, "Fn::")) {
				return r.call(name, argument)
			}
		}
		return r.resolveEach(node)
	}
	return node
}

func (r *resolver) resolveEach(mapping map[string]any) map[string]any {
	resolved := make(map[string]any, len(mapping))
	for key, value := range mapping {
		resolved[key] = r.resolve(value)
	}
	return resolved
}

func (r *resolver) call(function string, argument any) string {
	list, isList := argument.([]any)
	switch {
	case function == "Fn::GetAtt" && isList:
		return r.lookUp(r.join(".", list))
	case function == "Ref", function == "Fn::GetAtt":
		return r.lookUp(r.text(argument))
	case function == "Fn::Sub" && !isList:
		return r.substitute(r.text(argument))
	case function == "Fn::Join" && len(list) == 2:
		if parts, ok := list[1].([]any); ok {
			return r.join(r.text(list[0]), parts)
		}
	}
	r.fail("this use of " + function + " is invalid, or not simulated")
	return ""
}

func (r *resolver) text(node any) string {
	text, ok := r.resolve(node).(string)
	if !ok {
		r.fail("a string was expected")
	}
	return text
}

func (r *resolver) join(separator string, nodes []any) string {
	parts := make([]string, len(nodes))
	for i, node := range nodes {
		parts[i] = r.text(node)
	}
	return strings.Join(parts, separator)
}

func (r *resolver) lookUp(name string) string {
	value, ok := r.names[name]
	if !ok {
		r.fail("Unresolved resource dependencies [" + name + "] in the Resources block of the template")
	}
	return value
}

// substitute fills in ${Name}. IAM's own variables must be written ${!Name}.
func (r *resolver) substitute(text string) string {
	before, rest, opened := strings.Cut(text, "${")
	name, after, closed := strings.Cut(rest, "}")
	if !opened || !closed {
		return text
	}
	if literal, escaped := strings.CutPrefix(name, "!"); escaped {
		return before + "${" + literal + "}" + r.substitute(after)
	}
	return before + r.lookUp(name) + r.substitute(after)
}
