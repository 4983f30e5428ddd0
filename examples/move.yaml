# In the sandbox, Deployment media/thumbnails has this policy through IRSA. As an association, it keeps the same role.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: demo
  region: us-west-2

iam:
  podIdentityAssociations:
    - namespace: media
      serviceAccountName: thumbnails
      permissionPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
