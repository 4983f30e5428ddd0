package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var restProtocol = protocol{
	encode: func(_ *request, result any) (reply, error) { return jsonReply(http.StatusOK, result) },
	encodeError: func(e *apiError) reply {
		answer, _ := jsonReply(e.status, map[string]string{"message": e.message}) // strings always encode
		answer.header.Set("X-Amzn-Errortype", e.code)
		return answer
	},
	throttled: errorKind{http.StatusTooManyRequests, "ThrottlingException"},
	denied:    eksAccessDenied,
	expired:   errorKind{http.StatusForbidden, "ExpiredTokenException"},
	internal:  errorKind{http.StatusInternalServerError, "ServerException"},
}

// route maps a method and a path, whose {segments} become parameters, to an action.
type route struct {
	method, pattern, action string
	handle                  handler
}

var eksRoutes = []route{
	{"GET", "/clusters/{cluster}/addons/{addonName}", "DescribeAddon", onAddon(describeAddon)},
	{"DELETE", "/clusters/{cluster}/addons/{addonName}", "DeleteAddon", onAddon(deleteAddon)},
	{"POST", "/clusters/{cluster}/addons/{addonName}/update", "UpdateAddon", idempotent(onAddon(updateAddon))},
	{"GET", "/clusters/{cluster}/addons", "ListAddons", onCluster(listAddons)},
	{"POST", "/clusters/{cluster}/addons", "CreateAddon", idempotent(onCluster(createAddon))},
	{"GET", "/clusters/{cluster}/updates/{id}", "DescribeUpdate", onCluster(describeUpdate)},
	{"POST", "/clusters/{cluster}/updates", "UpdateClusterVersion", onCluster(updateClusterVersion)},
	{"GET", "/clusters/{cluster}/updates", "ListUpdates", onCluster(listUpdates)},
	{"GET", "/clusters/{cluster}/pod-identity-associations/{id}", "DescribePodIdentityAssociation", onAssociation(describeAssociation)},
	{"POST", "/clusters/{cluster}/pod-identity-associations/{id}", "UpdatePodIdentityAssociation", idempotent(onAssociation(updateAssociation))},
	{"DELETE", "/clusters/{cluster}/pod-identity-associations/{id}", "DeletePodIdentityAssociation", onAssociation(deleteAssociation)},
	{"GET", "/clusters/{cluster}/pod-identity-associations", "ListPodIdentityAssociations", onCluster(listAssociations)},
	{"POST", "/clusters/{cluster}/pod-identity-associations", "CreatePodIdentityAssociation", idempotent(onCluster(createAssociation))},
	{"GET", "/clusters/{cluster}/node-groups", "ListNodegroups", onCluster(listNodegroups)},
	{"GET", "/clusters/{cluster}", "DescribeCluster", onCluster(describeCluster)},
	{"GET", "/clusters", "ListClusters", listClusters},
	{"GET", "/cluster-versions", "DescribeClusterVersions", describeClusterVersions},
	{"GET", "/addons/supported-versions", "DescribeAddonVersions", describeAddonVersions},
	{"GET", "/addons/configuration-schemas", "DescribeAddonConfiguration", describeAddonConfiguration},
	{"GET", "/tags/{arn}", "ListTagsForResource", onTags(listTags)},
	{"POST", "/tags/{arn}", "TagResource", onTags(tagResource)},
	{"DELETE", "/tags/{arn}", "UntagResource", onTags(untagResource)},
}

func (r *request) route(routes []route, method, path string) {
	r.Action = method + " " + path
	for _, candidate := range routes {
		if candidate.method == method && matchPath(candidate.pattern, path, r.params) {
			r.Action, r.handle = candidate.action, candidate.handle
			break
		}
	}
	r.Cluster = r.params.Get("cluster")
	r.Resource = cmp.Or(r.params.Get("addonName"), r.params.Get("id"), r.params.Get("arn"), r.params.Get("name"))
	if r.Action == "CreateAddon" {
		var named struct{ AddonName string }
		_ = r.decode(&named) // the handler reports a malformed body
		r.Resource = named.AddonName
	}
}

// matchPath reports whether path fits pattern, and if so adds its parameters to params.
func matchPath(pattern, path string, params url.Values) bool {
	if strings.Count(pattern, "/") != strings.Count(path, "/") {
		return false
	}
	var found [][2]string
	for want := range strings.SplitSeq(pattern, "/") {
		var got string
		got, path, _ = strings.Cut(path, "/")
		if value, err := url.PathUnescape(got); err == nil && value != "" && strings.HasPrefix(want, "{") {
			found = append(found, [2]string{strings.Trim(want, "{}"), value})
		} else if got != want {
			return false
		}
	}
	for _, pair := range found {
		params.Set(pair[0], pair[1])
	}
	return true
}

func (r *request) decode(input any) error {
	if err := json.Unmarshal([]byte(r.Body), input); err != nil {
		return eksInvalidRequest.with("The request body is malformed: %v", err)
	}
	return nil
}

// idempotent answers a repeated client token with the first reply, whatever else the request says.
func idempotent(write handler) handler {
	return func(a *Account, r *request) (any, error) {
		var input struct{ ClientRequestToken string }
		if err := r.decode(&input); err != nil {
			return nil, err
		}
		key := r.Action + "/" + r.Cluster + "/" + input.ClientRequestToken
		if first, ok := a.replies[key]; ok {
			return json.RawMessage(first), nil
		}
		result, err := write(a, r)
		if err != nil || input.ClientRequestToken == "" {
			return result, err
		}
		a.replies[key], err = json.Marshal(result)
		return json.RawMessage(a.replies[key]), err
	}
}

func jsonReply(status int, result any) (reply, error) {
	body, err := json.Marshal(result)
	return reply{status, http.Header{"Content-Type": {"application/json"}}, body}, err
}

// member wraps a result in an object of one key, as EKS does.
func member(key string, value any) any { return map[string]any{key: value} }

// restPage answers with one page of a listing.
func restPage[T, V any](a *Account, r *request, key string, items []T, show func(T) (V, bool)) (any, error) {
	views, next, err := page(a, r, items, show)
	return map[string]any{key: views, "nextToken": nullable(next)}, err
}

// nullable is a string that is sent as null when empty.
type nullable string

func (s nullable) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
}

// epoch is a time that is sent as seconds since 1970.
type epoch time.Time

func (e epoch) MarshalJSON() ([]byte, error) {
	millis := time.Time(e).UnixMilli()
	return fmt.Appendf(nil, "%d.%03d", millis/1000, millis%1000), nil
}
