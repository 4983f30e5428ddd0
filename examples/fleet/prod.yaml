apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: prod
  region: us-west-2
  annotations:
    addonctl.io/wave: "2"

addons:
  - name: coredns
    version: default
  - name: kube-proxy
    version: default
