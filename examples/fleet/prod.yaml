apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: prod
  annotations:
    addonctl.io/base: bases/production.yaml
