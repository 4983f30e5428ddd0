# The wave and the versions of the production clusters.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  annotations:
    addonctl.io/base: all.yaml
    addonctl.io/wave: "2"

addons:
  - name: coredns
    version: v1.12.1-eksbuild.2
  - name: kube-proxy
    version: v1.34.0-eksbuild.2
