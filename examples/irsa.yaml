# IRSA roles that addonctl makes and keeps in CloudFormation stacks.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: demo
  region: us-west-2

addons:
  - name: vpc-cni
    attachPolicyARNs:
      - arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy
    attachPolicy:
      Version: 2012-10-17
      Statement:
        - Effect: Allow
          Action: [logs:CreateLogStream, logs:PutLogEvents]
          Resource: "*"

  - name: external-dns
    version: ">=0.20 <1"
    wellKnownPolicies:
      externalDNS: true
    configurationValues: |
      domainFilters: [example.com]
