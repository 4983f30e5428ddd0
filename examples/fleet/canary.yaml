apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: canary
  annotations:
    addonctl.io/base: bases/staging.yaml
