package sandbox

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	groups "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

// kubernetesPrefix, then a cluster's name, starts the path of its endpoint, so that one listener serves all.
const kubernetesPrefix = "/kubernetes/"

const (
	corePath = kubernetesPrefix + "{cluster}/api/v1"
	appsPath = kubernetesPrefix + "{cluster}/apis/apps/v1/namespaces/{namespace}"
)

var kubernetesRoutes = slices.Concat([]route{
	{"POST", corePath + "/namespaces", "CreateNamespace", authenticated(createNamespace)},
	{"GET", corePath + "/namespaces/{name}", "GetNamespace", authenticated(getNamespace)},
	{"POST", corePath + "/namespaces/{namespace}/serviceaccounts", "CreateServiceAccount", authenticated(createServiceAccount)},
	{"GET", corePath + "/namespaces/{namespace}/serviceaccounts/{name}", "GetServiceAccount", onServiceAccount(getServiceAccount)},
	{"PATCH", corePath + "/namespaces/{namespace}/serviceaccounts/{name}", "PatchServiceAccount", onServiceAccount(patchServiceAccount)},
	{"DELETE", corePath + "/namespaces/{namespace}/serviceaccounts/{name}", "DeleteServiceAccount", onServiceAccount(deleteServiceAccount)},
	{"GET", corePath + "/namespaces/{namespace}/serviceaccounts", "ListServiceAccounts", authenticated(listServiceAccounts)},
	{"GET", corePath + "/serviceaccounts", "ListServiceAccounts", authenticated(listServiceAccounts)},
	{"GET", corePath + "/namespaces/{namespace}/pods", "ListPods", authenticated(listPods)},
	{"GET", corePath + "/pods", "ListPods", authenticated(listPods)},
	{"GET", corePath + "/namespaces/{namespace}/events", "ListEvents", authenticated(listEvents)},
	{"GET", kubernetesPrefix + "{cluster}/apis/batch/v1/cronjobs", "ListCronJobs", listWorkloads(kindCronJob, &batchv1.CronJobList{})},
}, workloadRoutes(kindDeployment, &appsv1.DeploymentList{}), workloadRoutes(kindStatefulSet, &appsv1.StatefulSetList{}), workloadRoutes(kindDaemonSet, &appsv1.DaemonSetList{}))

func workloadRoutes(kind string, empty runtime.Object) []route {
	collection := appsPath + "/" + strings.ToLower(kind) + "s"
	return []route{
		{"GET", strings.Replace(collection, "/namespaces/{namespace}", "", 1), "List" + kind + "s", listWorkloads(kind, empty)},
		{"GET", collection + "/{name}", "Get" + kind, onWorkload(kind, getWorkload)},
		{"PATCH", collection + "/{name}", "Patch" + kind, onWorkload(kind, patchWorkload)},
		{"GET", collection, watchVerb + kind, onWorkload(kind, watchWorkload)},
	}
}

var kubernetesCodecs = sync.OnceValue(func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme)); err != nil {
		panic(err)
	}
	return serializer.NewCodecFactory(scheme)
})

var kubernetesProtocol = protocol{
	encode: func(r *request, result any) (reply, error) {
		object, isObject := result.(runtime.Object)
		if !isObject {
			return jsonReply(http.StatusOK, result)
		}
		answer := reply{status: http.StatusOK, header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}}
		if strings.HasPrefix(r.Action, "Create") {
			answer.status = http.StatusCreated
		}
		if strings.HasPrefix(r.header.Get("Accept"), runtime.ContentTypeProtobuf) {
			answer.header.Set("Content-Type", runtime.ContentTypeProtobuf)
		}
		var err error
		answer.body, err = encodeObject(object, answer.header.Get("Content-Type"))
		return answer, err
	},
	encodeError: func(e *apiError) reply {
		answer, _ := jsonReply(e.status, metav1.Status{ // strings and numbers always encode
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Reason: metav1.StatusReason(e.code), Message: e.message, Code: int32(e.status),
		})
		return answer
	},
	throttled: errorKind{http.StatusTooManyRequests, "TooManyRequests"},
	denied:    errorKind{http.StatusForbidden, "Forbidden"},
	expired:   kubernetesUnauthorized,
	internal:  errorKind{http.StatusInternalServerError, "InternalError"},
}

func encodeObject(object runtime.Object, mediaType string) ([]byte, error) {
	codecs := kubernetesCodecs().WithoutConversion()
	format, _ := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), mediaType)
	return runtime.Encode(codecs.EncoderForVersion(format.Serializer, groups.GroupVersions{corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion, batchv1.SchemeGroupVersion}), object)
}

// decodeObject reads a body in JSON or protobuf.
func (r *request) decodeObject(into interface {
	runtime.Object
	GetName() string
}, isName func(string) bool) error {
	sent, _, err := kubernetesCodecs().UniversalDeserializer().Decode([]byte(r.Body), nil, into)
	if err != nil || sent != runtime.Object(into) || !isName(into.GetName()) {
		return kubernetesInvalid.with("%q is invalid", into.GetName())
	}
	return nil
}

// inNamespace reports whether a listing covers a namespace.
func (r *request) inNamespace(namespace string) bool {
	return cmp.Or(r.params.Get("namespace"), namespace) == namespace
}
