# What every cluster has.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  region: us-west-2

addons:
  - name: coredns
    configurationValues:
      replicaCount: 2
  - name: kube-proxy
