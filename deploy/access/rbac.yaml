# All that addonctl does in Kubernetes. entry.yaml puts the caller in these groups.
#
# To see which role each pod has, and why a rollout fails. It has to cover every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: addonctl-read}
rules:
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: addonctl-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: addonctl-read}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: addonctl-read}]
---
# For --restart, beside addonctl-read. Whoever may patch a workload can change what it runs, so
# consider a RoleBinding in each namespace that the file lists in place of this ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: addonctl-restart}
rules:
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: addonctl-restart}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: addonctl-restart}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: addonctl-restart}]
---
# For iam.serviceAccounts, a move to pod identity and createServiceAccount, beside addonctl-read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: addonctl-service-accounts}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: addonctl-service-accounts}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: addonctl-service-accounts}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: addonctl-service-accounts}]
