package sandbox_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/sandbox"
)

var namedIAM = []cfntypes.Capability{cfntypes.CapabilityCapabilityNamedIam}

// roleTemplate has a pod identity role with further properties, and an inline policy.
func roleTemplate(properties ...string) string {
	return `
Resources:
  Role1:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: ` + sandbox.PodTrust + `
      ` + strings.Join(properties, "\n      ") + `
  Policy1:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: !Sub ${AWS::StackName}-Policy1
      Roles: [!Ref Role1]
      PolicyDocument:
        Version: 2012-10-17
        Statement: {Effect: Allow, Action: "s3:*", Resource: !Join [":", [arn, !Ref "AWS::Partition", !Sub "${!aws:userid}"]]}
Outputs:
  Role1: {Value: !GetAtt Role1.Arn}
`
}

func (w *world) createStack(name, template string) (*cloudformation.CreateStackOutput, error) {
	return w.cfn.CreateStack(w.ctx, &cloudformation.CreateStackInput{StackName: &name, TemplateBody: &template, Capabilities: namedIAM})
}

func (w *world) describeStack(name string) cfntypes.Stack {
	return must(w.cfn.DescribeStacks(w.ctx, &cloudformation.DescribeStacksInput{StackName: &name})).Stacks[0]
}

func (w *world) protect(name string, on bool) error {
	return errOf(w.cfn.UpdateTerminationProtection(w.ctx, &cloudformation.UpdateTerminationProtectionInput{StackName: &name, EnableTerminationProtection: &on}))
}

func (w *world) deleteStack(name string) {
	w.Helper()
	w.equal("lifting protection", w.protect(name, false), nil)
	must(w.cfn.DeleteStack(w.ctx, &cloudformation.DeleteStackInput{StackName: &name}))
}

func (w *world) failureReasons(name string) string {
	var reasons string
	for _, event := range must(w.cfn.DescribeStackEvents(w.ctx, &cloudformation.DescribeStackEventsInput{StackName: &name})).StackEvents {
		if strings.HasSuffix(string(event.ResourceStatus), "FAILED") {
			reasons += aws.ToString(event.ResourceStatusReason)
		}
	}
	return reasons
}

// sampleRoles is how many roles the sample cluster has, each in a stack.
const sampleRoles = 5

func TestStackMakesARoleThatEKSSeesLater(t *testing.T) {
	inWorld(t, func(w *world) {
		must(w.createStack("app", roleTemplate("RoleName: app")))
		w.equal("status", w.describeStack("app").StackStatus, cfntypes.StackStatusCreateInProgress)
		time.Sleep(w.timing.StackWrite)
		arn := *w.describeStack("app").Outputs[0].OutputValue
		w.equal("output", arn, "arn:aws:iam::111122223333:role/app")

		inline := must(w.iam.GetRolePolicy(w.ctx, &iam.GetRolePolicyInput{RoleName: new("app"), PolicyName: new("app-Policy1")}))
		w.equal("inline policy", must(url.PathUnescape(*inline.PolicyDocument)),
			`{"Statement":{"Action":"s3:*","Effect":"Allow","Resource":"arn:aws:${aws:userid}"},"Version":"2012-10-17"}`)
		resources := must(w.cfn.DescribeStackResources(w.ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: new("app")}))
		w.equal("the role's stack", *resources.StackResources[0].StackName, "app")

		in := eks.UpdateAddonInput{PodIdentityAssociations: pods("aws-node", arn)}
		w.refused(errOf(w.update(cni, in)), "InvalidParameterException", "does not exist")
		time.Sleep(w.timing.IAMLag)
		w.equal("error after the lag", errOf(w.update(cni, in)), nil)
	}, func(o *sandbox.Options) { o.Timing.IAMLag = 5 * time.Second })
}

func TestStackRefusals(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, c := range []struct{ name, template, text string }{
			{"under_score", roleTemplate(), "stackName"},
			{strings.Repeat("a", 129), roleTemplate(), "stackName"},
			{"app", roleTemplate("Description: " + strings.Repeat("a", 51200)), "51200"},
			{"app", roleTemplate("Description: !Sub ${aws:userid}"), "Unresolved resource"},
			{"app", roleTemplate("ManagedPolicyArns: null"), "'null' values"},
			{"app", strings.Replace(roleTemplate(), "Policy1:", "policy-1:", 1), "non alphanumeric"},
			{"app", "{}", "At least one"},
		} {
			w.refused(errOf(w.createStack(c.name, c.template)), "ValidationError", c.text)
		}
		w.refused(errOf(w.createStack(cniStack, roleTemplate())), "AlreadyExistsException", "already exists")
		_, err := w.cfn.CreateStack(w.ctx, &cloudformation.CreateStackInput{
			StackName: new("app"), TemplateBody: new(roleTemplate("RoleName: app")), Capabilities: []cfntypes.Capability{"CAPABILITY_IAM"},
		})
		w.refused(err, "InsufficientCapabilitiesException", "CAPABILITY_NAMED_IAM")
		w.equal("stacks", len(w.account.Stacks()), sampleRoles)
	})
}

func TestCreationRollsBack(t *testing.T) {
	for reason, template := range map[string]string{
		"does not exist":       roleTemplate("ManagedPolicyArns: ['arn:aws:iam::aws:policy/Missing']"),
		"not attachable":       roleTemplate("PermissionsBoundary: arn:aws-cn:iam::aws:policy/Elsewhere"),
		"TAKEN already exists": roleTemplate("RoleName: TAKEN"),
		"1 to 64":              roleTemplate("RoleName: " + strings.Repeat("a", 65)),
		"policy size":          strings.Replace(roleTemplate(), "s3:*", strings.Repeat("a", 10240), 1),
		"version string":       strings.Replace(roleTemplate(), "Version: 2012-10-17", "Version: 2012-10-17T00:00:00Z", 1),
	} {
		t.Run(reason, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.account.AddRole(sandbox.Role{Name: "taken"})
				must(w.createStack("app", template))
				w.account.Settle()
				w.equal("status", w.describeStack("app").StackStatus, cfntypes.StackStatusRollbackComplete)
				w.contains("events", w.failureReasons("app"), reason)
				w.equal("roles", len(w.account.Roles()), sampleRoles+1)
				w.refused(errOf(w.propose("app", "retry", roleTemplate(), nil)), "ValidationError", "can not be updated")
			})
		})
	}
}

func TestDeletion(t *testing.T) {
	inWorld(t, func(w *world) {
		added := w.account.AddStack(w.cluster.StandaloneStack("apps", "web"))
		w.refused(errOf(w.cfn.DeleteStack(w.ctx, &cloudformation.DeleteStackInput{StackName: &added.Name})), "ValidationError", "TerminationProtection")
		w.deleteStack(added.Name)
		w.refused(w.protect(added.Name, false), "ValidationError", "DELETE_IN_PROGRESS")
		time.Sleep(w.timing.StackDelete)

		w.refused(errOf(w.cfn.DescribeStacks(w.ctx, &cloudformation.DescribeStacksInput{StackName: &added.Name})), "ValidationError", "does not exist")
		w.equal("by ID", w.describeStack(added.ID).StackStatus, cfntypes.StackStatusDeleteComplete)
		listed := func(filter ...cfntypes.StackStatus) int {
			return len(must(w.cfn.ListStacks(w.ctx, &cloudformation.ListStacksInput{StackStatusFilter: filter})).StackSummaries)
		}
		w.equal("all, and only the live", []int{listed(), listed(cfntypes.StackStatusCreateComplete)}, []int{sampleRoles + 1, sampleRoles})
		w.equal("roles", len(w.account.Roles()), sampleRoles)
		w.equal("violations", w.account.Violations(), []string{})
	})
}

func TestForeignAttachmentsBlockDeletion(t *testing.T) {
	inWorld(t, func(w *world) {
		added := w.account.AddStack(sandbox.Stack{Name: "app", Template: roleTemplate("RoleName: app")})
		ends := func() string {
			w.deleteStack("app")
			w.account.Settle()
			return w.account.Stacks()["app"].Status
		}
		w.account.AddInstanceProfile(sandbox.InstanceProfile{Name: "app", RoleARN: added.RoleARN, Tags: map[string]string{"a": "1"}})
		w.account.EditRole(added.RoleARN, func(r *sandbox.Role) { r.Managed = []string{w.account.ManagedPolicy("ByHand")} })
		w.equal("with a policy", ends(), "DELETE_FAILED")
		w.contains("events", w.failureReasons("app"), "detach all policies")
		w.account.EditRole(added.RoleARN, func(r *sandbox.Role) { r.Managed = nil })
		w.equal("with a profile", ends(), "DELETE_FAILED")

		name := new("app")
		listed := must(w.iam.ListInstanceProfilesForRole(w.ctx, &iam.ListInstanceProfilesForRoleInput{RoleName: name})).InstanceProfiles
		w.equal("tags in a listing", len(listed[0].Tags), 0)
		w.equal("tags", len(must(w.iam.ListInstanceProfileTags(w.ctx, &iam.ListInstanceProfileTagsInput{InstanceProfileName: name})).Tags), 1)
		w.refused(errOf(w.iam.DeleteInstanceProfile(w.ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: name})), "DeleteConflict", "")
		must(w.iam.RemoveRoleFromInstanceProfile(w.ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: name, RoleName: name}))
		must(w.iam.DeleteInstanceProfile(w.ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: name}))
		w.equal("with neither", ends(), "")
		w.equal("violations", w.account.Violations(), []string{})
	})
}

func TestArrangedStacksSettle(t *testing.T) {
	inWorld(t, func(w *world) {
		for status, want := range map[string]string{
			"CREATE_IN_PROGRESS":                  "CREATE_COMPLETE",
			"UPDATE_IN_PROGRESS":                  "UPDATE_COMPLETE",
			"UPDATE_COMPLETE_CLEANUP_IN_PROGRESS": "UPDATE_COMPLETE",
			"UPDATE_ROLLBACK_IN_PROGRESS":         "UPDATE_ROLLBACK_COMPLETE",
			"ROLLBACK_IN_PROGRESS":                "ROLLBACK_COMPLETE",
			"REVIEW_IN_PROGRESS":                  "REVIEW_IN_PROGRESS",
			"DELETE_IN_PROGRESS":                  "",
		} {
			w.account.AddStack(sandbox.Stack{Name: status, Status: status, Template: roleTemplate()})
			w.account.AddStack(sandbox.Stack{Name: "stuck" + status, Status: status, Template: roleTemplate(), Stuck: true})
			w.account.Settle()
			w.equal(status, w.account.Stacks()[status].Status, want)
			w.equal("stuck", w.account.Stacks()["stuck"+status].Status, status)
		}
	})
}
