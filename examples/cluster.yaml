# Try it:  addonctl update -f examples/cluster.yaml --sandbox
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: demo
  region: us-west-2

addons:
  # Moves from IRSA to pod identity. The old role goes once the new pods are healthy.
  - name: vpc-cni
    version: latest
    useDefaultPodIdentityAssociations: true

  - name: coredns
    version: default
    configurationValues:
      replicaCount: 3

  - name: kube-proxy
    version: "1.34"

  - name: aws-ebs-csi-driver
    useDefaultPodIdentityAssociations: true
