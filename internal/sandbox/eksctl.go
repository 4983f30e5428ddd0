package sandbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

const (
	addonTag            = "alpha.eksctl.io/addon-name"
	podRoleDescription  = "IAM role for pod identity association"
	eksctlStackTemplate = `{"AWSTemplateFormatVersion":"2010-09-09","Description":%s,` +
		`"Resources":{"Role1":{"Type":"AWS::IAM::Role","Properties":%s}},"Outputs":{"Role1":{"Value":{"Fn::GetAtt":"Role1.Arn"}}}}`
)

// IRSAStack returns, for [Account.AddStack], the stack that eksctl makes for an
// add-on's IRSA role. Like eksctl's, it trusts the whole cluster except for vpc-cni.
func (c *Cluster) IRSAStack(addon string, policyARNs ...string) Stack {
	trust := c.IRSATrust("", "")
	if addon == "vpc-cni" {
		trust = c.IRSATrust(kubeSystem, "aws-node")
	}
	return c.eksctlStack("addon-"+addon, fmt.Sprintf("IAM role for %q", addon), trust, policyARNs, map[string]string{addonTag: addon})
}

// PodIdentityStack returns, for [Account.AddStack], the stack that eksctl makes
// for the role of one of an add-on's own associations.
func (c *Cluster) PodIdentityStack(addon, serviceAccount string, policyARNs ...string) Stack {
	return c.eksctlStack("addon-"+addon+"-podidentityrole-"+serviceAccount, podRoleDescription, PodTrust, policyARNs, map[string]string{
		addonTag: addon,
		"alpha.eksctl.io/addon-podidentityassociation-name": qualified("", serviceAccount),
	})
}

// StandaloneStack returns, for [Account.AddStack], the stack that eksctl makes
// for the role of a standalone association.
func (c *Cluster) StandaloneStack(namespace, serviceAccount string, policyARNs ...string) Stack {
	return c.eksctlStack("podidentityrole-"+namespace+"-"+serviceAccount, podRoleDescription, PodTrust, policyARNs, map[string]string{
		"alpha.eksctl.io/podidentityassociation-name": qualified(namespace, serviceAccount),
	})
}

// ServiceAccountStack returns, for [Account.AddStack], the stack that eksctl makes for an entry under iam.serviceAccounts.
func (c *Cluster) ServiceAccountStack(namespace, name string, policyARNs ...string) Stack {
	key := qualified(namespace, name)
	return c.eksctlStack("addon-iamserviceaccount-"+namespace+"-"+name, fmt.Sprintf("IAM role for serviceaccount %q", key),
		c.IRSATrust(namespace, name), policyARNs, map[string]string{"alpha.eksctl.io/iamserviceaccount-name": key})
}

// AddIRSAAccount adds a service account and its stack as eksctl create iamserviceaccount does, and returns the role.
func (c *Cluster) AddIRSAAccount(namespace, name string, policyARNs ...string) string {
	roleARN := c.account.AddStack(c.ServiceAccountStack(namespace, name, policyARNs...)).RoleARN
	c.AddServiceAccount(ServiceAccount{
		Namespace: namespace, Name: name, Manager: "eksctl",
		Labels: map[string]string{"app.kubernetes.io/managed-by": "eksctl"}, Annotations: map[string]string{roleAnnotation: roleARN},
	})
	return roleARN
}

func (c *Cluster) eksctlStack(suffix, description, trust string, policyARNs []string, tags map[string]string) Stack {
	maps.Copy(tags, map[string]string{
		"alpha.eksctl.io/cluster-name":                c.name,
		"alpha.eksctl.io/eksctl-version":              "0.231.0-dev",
		"eksctl.cluster.k8s.io/v1alpha1/cluster-name": c.name,
	})
	properties := struct {
		AssumeRolePolicyDocument json.RawMessage
		ManagedPolicyArns        []string `json:",omitempty"`
	}{json.RawMessage(trust), policyARNs}
	return Stack{
		Name:      strings.ReplaceAll("eksctl-"+c.name+"-"+suffix, "_", "-"), // no stack can have one
		Template:  fmt.Sprintf(eksctlStackTemplate, mustJSON(description+" [created and managed by eksctl]"), mustJSON(properties)),
		Tags:      tags,
		Protected: true,
	}
}
