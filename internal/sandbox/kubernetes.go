package sandbox

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
)

// kubernetesPrefix, then a cluster's name, starts the path of its endpoint, so that one listener serves all.
const kubernetesPrefix = "/kubernetes/"

// ServiceAccount is a Kubernetes service account.
type ServiceAccount struct {
	Namespace   string            `json:"namespace,omitempty"`
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// AddServiceAccount adds a service account, and its namespace if need be.
func (c *Cluster) AddServiceAccount(spec ServiceAccount) {
	c.account.lock()
	defer c.account.unlock()
	c.namespaces[spec.Namespace] = true
	c.serviceAccounts[qualified(spec.Namespace, spec.Name)] = spec.clone()
}

// ServiceAccounts returns those that were added or created, by "namespace/name".
func (c *Cluster) ServiceAccounts() map[string]ServiceAccount {
	c.account.lock()
	defer c.account.unlock()
	all := make(map[string]ServiceAccount, len(c.serviceAccounts))
	for key, s := range c.serviceAccounts {
		all[key] = s.clone()
	}
	return all
}

func (s ServiceAccount) clone() ServiceAccount {
	s.Labels, s.Annotations = maps.Clone(s.Labels), maps.Clone(s.Annotations)
	return s
}

var kubernetesProtocol = protocol{
	encode: func(r *request, result any) (reply, error) {
		if r.Write {
			return jsonReply(http.StatusCreated, result)
		}
		return jsonReply(http.StatusOK, result)
	},
	encodeError: func(e *apiError) reply {
		answer, _ := jsonReply(e.status, struct { // strings and numbers always encode
			typeMeta
			Status  string `json:"status"`
			Reason  string `json:"reason"`
			Message string `json:"message"`
			Code    int    `json:"code"`
		}{typeMeta{"v1", "Status"}, "Failure", e.code, e.message, e.status})
		return answer
	},
	throttled: errorKind{http.StatusTooManyRequests, "TooManyRequests"},
	denied:    errorKind{http.StatusForbidden, "Forbidden"},
	expired:   kubernetesUnauthorized,
	internal:  errorKind{http.StatusInternalServerError, "InternalError"},
}

const namespacesPath = kubernetesPrefix + "{cluster}/api/v1/namespaces"

var kubernetesRoutes = []route{
	{"POST", namespacesPath, "CreateNamespace", authenticated(createNamespace)},
	{"GET", namespacesPath + "/{name}", "GetNamespace", authenticated(getNamespace)},
	{"POST", namespacesPath + "/{namespace}/serviceaccounts", "CreateServiceAccount", authenticated(createServiceAccount)},
	{"GET", namespacesPath + "/{namespace}/serviceaccounts/{name}", "GetServiceAccount", authenticated(getServiceAccount)},
}

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// object is a namespace or a service account: here, neither has more than metadata.
type object struct {
	typeMeta
	Metadata ServiceAccount `json:"metadata"`
}

func (r *request) decodeObject(kind string, isName func(string) bool) (object, error) {
	sent := object{typeMeta: typeMeta{"v1", kind}}
	var err error
	if envelope, ok := strings.CutPrefix(r.Body, protobufMagic); ok {
		sent.Metadata = protobufMetadata(envelope)
	} else {
		err = json.Unmarshal([]byte(r.Body), &sent)
	}
	if err != nil || sent.Kind != kind || !isName(sent.Metadata.Name) {
		return sent, kubernetesInvalid.with("%s %q is invalid", kind, sent.Metadata.Name)
	}
	return sent, nil
}

func (c *Cluster) checkNamespace(name string) error {
	if !c.namespaces[name] {
		return kubernetesNotFound.with("namespaces %q not found", name)
	}
	return nil
}

func getNamespace(c *Cluster, r *request) (any, error) {
	name := r.params.Get("name")
	return object{typeMeta{"v1", "Namespace"}, ServiceAccount{Name: name}}, c.checkNamespace(name)
}

func createNamespace(c *Cluster, r *request) (any, error) {
	sent, err := r.decodeObject("Namespace", isDNSLabel)
	if err != nil {
		return nil, err
	}
	if c.namespaces[sent.Metadata.Name] {
		return nil, kubernetesExists.with("namespaces %q already exists", sent.Metadata.Name)
	}
	c.namespaces[sent.Metadata.Name] = true
	return sent, nil
}

func getServiceAccount(c *Cluster, r *request) (any, error) {
	found, ok := c.serviceAccounts[qualified(r.params.Get("namespace"), r.params.Get("name"))]
	if !ok {
		return nil, kubernetesNotFound.with("serviceaccounts %q not found", r.params.Get("name"))
	}
	return object{typeMeta{"v1", "ServiceAccount"}, found}, nil
}

func createServiceAccount(c *Cluster, r *request) (any, error) {
	sent, err := r.decodeObject("ServiceAccount", isDNSName)
	if err != nil {
		return nil, err
	}
	sent.Metadata.Namespace = r.params.Get("namespace")
	if err := c.checkNamespace(sent.Metadata.Namespace); err != nil {
		return nil, err
	}
	key := qualified(sent.Metadata.Namespace, sent.Metadata.Name)
	if _, ok := c.serviceAccounts[key]; ok {
		return nil, kubernetesExists.with("serviceaccounts %q already exists", sent.Metadata.Name)
	}
	c.serviceAccounts[key] = sent.Metadata
	return sent, nil
}
