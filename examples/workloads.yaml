# Pod identity for your own workloads. With an owner, --prune removes what is taken off this list.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: demo
  region: us-west-2
  annotations:
    addonctl.io/owner: shop

iam:
  podIdentityAssociations:
    - namespace: shop
      serviceAccountName: api
      createServiceAccount: true
      permissionPolicyARNs:
        - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess
      tags:
        team: checkout

    - namespace: shop
      serviceAccountName: reports
      targetRoleARN: arn:aws:iam::444455556666:role/warehouse-reader
      permissionPolicy:
        Version: 2012-10-17
        Statement:
          - Effect: Allow
            Action: [sts:AssumeRole, sts:TagSession]
            Resource: arn:aws:iam::444455556666:role/warehouse-reader
