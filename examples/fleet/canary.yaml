apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: canary
  region: us-west-2
  annotations:
    addonctl.io/wave: "1"

addons:
  - name: coredns
    version: default
  - name: kube-proxy
    version: default
