package sandbox

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

var queryProtocol = protocol{
	encode: func(r *request, result any) (reply, error) {
		var body bytes.Buffer
		body.WriteString("<" + r.Action + "Response>")
		err := xml.NewEncoder(&body).EncodeElement(result, xml.StartElement{Name: xml.Name{Local: r.Action + "Result"}})
		body.WriteString("</" + r.Action + "Response>")
		return xmlReply(http.StatusOK, body.Bytes()), err
	},
	encodeError: func(e *apiError) reply {
		type ErrorResponse struct {
			Error struct{ Type, Code, Message string }
		}
		var response ErrorResponse
		response.Error.Type, response.Error.Code, response.Error.Message = "Sender", e.code, e.message
		body, _ := xml.Marshal(response) // strings always encode
		return xmlReply(e.status, body)
	},
	throttled: errorKind{http.StatusBadRequest, "Throttling"},
	denied:    errorKind{http.StatusForbidden, "AccessDenied"},
	expired:   errorKind{http.StatusForbidden, "ExpiredToken"},
	internal:  errorKind{http.StatusInternalServerError, "InternalFailure"},
}

var queryActions = map[string]handler{
	"cloudformation:CreateStack":                 createStack,
	"cloudformation:DeleteStack":                 deleteStack,
	"cloudformation:DescribeStacks":              describeStacks,
	"cloudformation:ListStacks":                  listStacks,
	"cloudformation:GetTemplate":                 getTemplate,
	"cloudformation:DescribeStackEvents":         describeStackEvents,
	"cloudformation:DescribeStackResources":      describeStackResources,
	"cloudformation:UpdateTerminationProtection": updateTerminationProtection,
	"cloudformation:CreateChangeSet":             createChangeSet,
	"cloudformation:DescribeChangeSet":           describeChangeSet,
	"cloudformation:ExecuteChangeSet":            executeChangeSet,
	"cloudformation:DeleteChangeSet":             deleteChangeSet,
	"cloudformation:ListChangeSets":              listChangeSets,

	"iam:GetOpenIDConnectProvider":      getOIDCProvider,
	"iam:GetPolicyVersion":              getPolicyVersion,
	"iam:GetPolicy":                     getPolicy,
	"iam:GetRole":                       onRole(getRole),
	"iam:AttachRolePolicy":              onRole(attachRolePolicy),
	"iam:PutRolePolicy":                 onRole(putRolePolicy),
	"iam:DeleteRolePolicy":              onRole(deleteRolePolicy),
	"iam:PutRolePermissionsBoundary":    onRole(putRoleBoundary),
	"iam:UpdateAssumeRolePolicy":        onRole(updateTrust),
	"iam:GetRolePolicy":                 onRole(getRolePolicy),
	"iam:ListAttachedRolePolicies":      onRole(listAttachedRolePolicies),
	"iam:ListRolePolicies":              onRole(listRolePolicies),
	"iam:ListInstanceProfilesForRole":   onRole(listProfilesForRole),
	"iam:GetInstanceProfile":            onProfile(getProfile),
	"iam:ListInstanceProfileTags":       onProfile(listProfileTags),
	"iam:RemoveRoleFromInstanceProfile": onProfile(removeRoleFromProfile),
	"iam:DeleteInstanceProfile":         onProfile(deleteProfile),

	"sts:AssumeRole":        assumeRole,
	"sts:GetCallerIdentity": getCallerIdentity,
}

func (r *request) readForm() {
	form, _ := url.ParseQuery(r.Body) // what cannot be read is missing, and refused as such
	maps.Copy(r.params, form)
	r.Action = r.params.Get("Action")
	r.handle = queryActions[r.Service+":"+r.Action]
	r.Resource = cmp.Or(form.Get("StackName"), form.Get("ChangeSetName"), form.Get("PhysicalResourceId"),
		form.Get("RoleName"), form.Get("InstanceProfileName"), form.Get("PolicyArn"))
}

func (r *request) flag(name string) bool { return r.params.Get(name) == "true" }

// list reads the given field of each member of a list in a form.
func (r *request) list(name, field string) []string {
	var items []string
	for {
		values, ok := r.params[name+".member."+strconv.Itoa(len(items)+1)+field]
		if !ok {
			return items
		}
		items = append(items, values[0])
	}
}

func xmlReply(status int, body []byte) reply {
	return reply{status, http.Header{"Content-Type": {"text/xml"}}, body}
}

// noResult is the answer of an action that returns nothing.
type noResult struct{}

type tagView struct{ Key, Value string }

func tagViews(tags map[string]string) []tagView {
	var views []tagView
	for _, key := range sortedKeys(tags) {
		views = append(views, tagView{key, tags[key]})
	}
	return views
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// cloneTags returns a copy that can be written to, even of nil.
func cloneTags(tags map[string]string) map[string]string {
	clone := make(map[string]string, len(tags))
	maps.Copy(clone, tags)
	return clone
}
