# The wave and the versions of the staging clusters.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  annotations:
    addonctl.io/base: all.yaml
    addonctl.io/wave: "1"

addons:
  - name: coredns
    version: v1.12.1-eksbuild.2
  - name: kube-proxy
    version: v1.34.0-eksbuild.2
