# Lets the IAM role that runs addonctl into a cluster, as a member of the groups in rbac.yaml.
# docs/permissions.md has the commands.
AWSTemplateFormatVersion: "2010-09-09"
Description: An EKS access entry for addonctl
Parameters:
  Cluster:
    Type: String
    Description: Its authentication mode must be API or API_AND_CONFIG_MAP.
  RoleArn:
    Type: String
    Description: The IAM role that runs addonctl.
  Groups:
    Type: CommaDelimitedList
    Default: addonctl-read
    AllowedValues: [addonctl-read, addonctl-restart, addonctl-service-accounts]
Resources:
  AccessEntry:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: !Ref Cluster
      PrincipalArn: !Ref RoleArn
      KubernetesGroups: !Ref Groups
