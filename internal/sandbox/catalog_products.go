package sandbox

// Names, service accounts and policies are AWS's. Versions and schemas are a
// small likeness of AWS's, chosen to hold the cases that trip clients up.

const (
	replicasKey  = `"replicaCount": {"type": "integer", "minimum": 0}`
	selectorKey  = `"nodeSelector": {"type": "object", "additionalProperties": {"type": "string"}}`
	tolerateKey  = `"tolerations": {"type": "array", "items": {"type": "object"}}`
	resourcesKey = `"resources": {"type": "object", "additionalProperties": false,
		"properties": {"limits": {"type": "object"}, "requests": {"type": "object"}}}`
)

func coreProducts() []product {
	cniKeys := []string{resourcesKey, tolerateKey, `"enableNetworkPolicy": {"type": "string", "format": "boolean"}`,
		objectKey("env",
			`"ENABLE_PREFIX_DELEGATION": {"type": "string", "format": "boolean"}`,
			`"MINIMUM_IP_TARGET": {"type": "string", "format": "integer"}`,
			`"WARM_IP_TARGET": {"type": "string", "format": "integer"}`,
			`"WARM_PREFIX_TARGET": {"type": "string", "format": "integer"}`)}
	return []product{
		{
			name: "vpc-cni", kind: "networking", owner: ownerAWS,
			identities: []identity{{"aws-node", []string{"AmazonEKS_CNI_Policy"}}},
			schema:     newSchema(draft06, cniKeys...),
			releases: []release{
				{version: "v1.23.0-eksbuild.1", schema: newSchema(draft06, append(cniKeys, `"podLabels": {"type": "object"}`)...)},
				{version: "v1.22.4-eksbuild.3", from: 34, isDefault: true},
				{version: "v1.22.1-eksbuild.1"},
				{version: "v1.21.1-eksbuild.5", isDefault: true},
				{version: "v1.20.4-eksbuild.1"},
				{version: "v1.19.6-eksbuild.7"},
				{version: "v1.19.2-eksbuild.1"},
				{version: "v1.18.6-eksbuild.1", until: 34},
			},
		},
		{
			name: "coredns", kind: "networking", owner: ownerAWS,
			schema: newSchema(draft06, replicasKey, resourcesKey, selectorKey, tolerateKey, `"corefile": {"type": "string"}`,
				objectKey("autoScaling", `"enabled": {"type": "boolean"}`, `"minReplicas": {"type": "integer"}`, `"maxReplicas": {"type": "integer"}`)),
			releases: []release{
				{version: "v1.13.2-eksbuild.14"},
				{version: "v1.13.2-eksbuild.9"},
				{version: "v1.13.1-eksbuild.1", from: 35, isDefault: true},
				{version: "v1.12.4-eksbuild.1", isDefault: true},
				{version: "v1.12.1-eksbuild.2", until: 34},
				{version: "v1.11.4-eksbuild.2", until: 34},
			},
		},
		{
			name: "kube-proxy", kind: "networking", owner: ownerAWS,
			schema: newSchema(draft06, resourcesKey, `"mode": {"type": "string", "enum": ["iptables", "ipvs", "nftables"]}`),
			releases: []release{
				{version: "v1.35.3-eksbuild.2", from: 35},
				{version: "v1.35.0-eksbuild.2", from: 35, isDefault: true},
				{version: "v1.34.6-eksbuild.14", from: 34},
				{version: "v1.34.6-eksbuild.9", from: 34, isDefault: true},
				{version: "v1.34.0-eksbuild.2", from: 34},
				{version: "v1.33.5-eksbuild.2", isDefault: true},
				{version: "v1.31.14-eksbuild.1", until: 34},
			},
		},
		{
			name: "eks-pod-identity-agent", kind: "security", owner: ownerAWS,
			schema: newSchema(draft06, resourcesKey, selectorKey, tolerateKey),
			releases: []release{
				{version: "v1.4.0-eksbuild.1"},
				{version: "v1.3.10-eksbuild.3", isDefault: true},
				{version: "v1.3.7-eksbuild.2"},
				{version: "v1.2.0-eksbuild.1", until: 34},
			},
		},
	}
}

func storageProducts() []product {
	controller := objectKey("controller", replicasKey, resourcesKey, selectorKey, tolerateKey)
	defaultClass := objectKey("defaultStorageClass", `"enabled": {"type": "boolean"}`)
	earlierEBS := []identity{{"ebs-csi-controller-sa", []string{"service-role/AmazonEBSCSIDriverPolicy"}}}
	return []product{
		{
			name: "aws-ebs-csi-driver", kind: "storage", owner: ownerAWS,
			identities: []identity{{"ebs-csi-controller-sa", []string{"AmazonEBSCSIDriverPolicyV2"}}},
			schema:     newSchema(draft2019, controller, defaultClass),
			releases: []release{
				{version: "v1.64.0-eksbuild.1", isDefault: true},
				{version: "v1.63.1-eksbuild.1"},
				{version: "v1.55.0-eksbuild.1", identities: earlierEBS},
				{
					version: "v1.54.0-eksbuild.1", identities: earlierEBS,
					schema: newSchema(draft2019, controller, defaultClass, `"a1CompatibilityDaemonSet": {"type": "boolean"}`),
				},
			},
		},
		{
			name: "aws-efs-csi-driver", kind: "storage", owner: ownerAWS,
			identities: []identity{{"efs-csi-controller-sa", []string{"service-role/AmazonEFSCSIDriverPolicy"}}},
			schema:     newSchema(draft2019, controller),
			releases: []release{
				{version: "v3.4.1-eksbuild.1", isDefault: true},
				{version: "v3.4.0-eksbuild.1"},
				{version: "v2.2.0-eksbuild.1"},
			},
		},
	}
}

func optionalProducts() []product {
	return []product{
		{
			name: "metrics-server", kind: "observability", owner: ownerCommunity,
			schema: newSchema(draft2019, resourcesKey, selectorKey, tolerateKey, `"replicas": {"type": "integer", "minimum": 0}`),
			releases: []release{
				{version: "v0.9.0-eksbuild.6", isDefault: true},
				{version: "v0.8.1-eksbuild.3"},
				{version: "v0.7.2-eksbuild.1"},
			},
		},
		{
			name: "amazon-cloudwatch-observability", kind: "observability", owner: ownerAWS, namespace: "amazon-cloudwatch",
			identities: []identity{{"cloudwatch-agent", []string{"CloudWatchAgentServerPolicy"}}},
			schema: newSchema(draft2019, tolerateKey, objectKey("containerLogs", `"enabled": {"type": "boolean"}`),
				objectKey("agent", resourcesKey, `"config": {"type": "object"}`)),
			releases: []release{
				{version: "v6.5.0-eksbuild.1", isDefault: true},
				{version: "v6.4.0-eksbuild.1"},
				{version: "v4.8.0-eksbuild.1"},
				{version: "v2.6.0-eksbuild.1", until: 34, identities: []identity{}}, // from before pod identity
			},
		},
		{
			name: "adot", kind: "observability", owner: ownerAWS, namespace: "opentelemetry-operator-system",
			identities: []identity{
				{"adot-col-prom-metrics", []string{"AmazonPrometheusRemoteWriteAccess", "CloudWatchAgentServerPolicy"}},
				{"adot-col-otlp-ingest", []string{"AWSXrayWriteOnlyAccess"}},
				{"adot-col-container-logs", []string{"CloudWatchAgentServerPolicy"}},
			},
			schema: newSchema(draft2019, replicasKey, `"collector": {"type": "object"}`, objectKey("manager", resourcesKey)),
			releases: []release{
				{version: "v0.156.0-eksbuild.1", isDefault: true},
				{version: "v0.151.0-eksbuild.2"},
				{version: "v0.141.0-eksbuild.1"},
			},
		},
		{
			name: "cert-manager", kind: "security", owner: ownerCommunity, namespace: "cert-manager",
			schema: newSchema(draft07, replicasKey, resourcesKey),
			releases: []release{
				{version: "v1.21.1-eksbuild.1", isDefault: true},
				{version: "v1.19.2-eksbuild.1"},
				{version: "v1.17.1-eksbuild.1"},
			},
		},
		{
			name: "external-dns", kind: "networking", owner: ownerCommunity, namespace: "external-dns", unsorted: true,
			identities: []identity{{"external-dns", []string{"AmazonRoute53FullAccess"}}},
			schema: newSchema(draft07Respelled, resourcesKey, `"txtOwnerId": {"type": "string"}`,
				`"policy": {"type": "string", "enum": ["sync", "upsert-only", "create-only"]}`,
				`"domainFilters": {"type": "array", "items": {"type": "string"}}`),
			releases: []release{
				{version: "v0.21.0-eksbuild.14"},
				{version: "v0.21.0-eksbuild.9", isDefault: true},
				{version: "v0.20.0-eksbuild.2"},
				{version: "v0.18.0-eksbuild.1"},
			},
		},
		{
			name: "example_agent", kind: "monitoring", owner: ownerMarketplace, namespace: "example",
			identities: []identity{{"example-agent", []string{"CloudWatchReadOnlyAccess"}}},
			schema:     newSchema(draft04, `"apiToken": {"type": "string"}`, `"site": {"type": "string"}`),
			releases: []release{
				{version: "v2.1.0-eksbuild.1"},
				{version: "v2.0.3-eksbuild.1", isDefault: true},
			},
		},
	}
}
