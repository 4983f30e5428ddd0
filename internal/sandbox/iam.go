package sandbox

import (
	"cmp"
	"net/url"
	"strings"
	"time"
)

const mustLeaveProfile = "Cannot delete entity, must remove roles from instance profile first."

func onRole(handle func(*Account, *role, *request) (any, error)) handler {
	return func(a *Account, r *request) (any, error) {
		name := r.params.Get("RoleName")
		if !isIAMName(name, maxRoleName) {
			return nil, constraintError("roleName", "be 1 to 64 letters, digits and +=,.@_-")
		}
		found := a.roleByName(name)
		if found == nil || a.clock.now.Before(found.hiddenUntil) {
			return nil, noSuchRole(name)
		}
		return handle(a, found, r)
	}
}

func noSuchRole(name string) error {
	return noSuchEntity.with("The role with name %s cannot be found.", name)
}

func onProfile(handle func(*Account, *InstanceProfile, *request) (any, error)) handler {
	return func(a *Account, r *request) (any, error) {
		name := r.params.Get("InstanceProfileName")
		found := a.profiles[name]
		if found == nil {
			return nil, noSuchEntity.with("Instance Profile %s cannot be found.", name)
		}
		return handle(a, found, r)
	}
}

type roleView struct {
	RoleName, Path, Arn      string
	RoleID                   string `xml:"RoleId"`
	CreateDate               time.Time
	AssumeRolePolicyDocument string
	PermissionsBoundary      *boundaryView
	Tags                     []tagView `xml:"Tags>member"`
}

type boundaryView struct{ PermissionsBoundaryType, PermissionsBoundaryArn string }

type profileView struct {
	InstanceProfileName, Path, Arn string
	CreateDate                     time.Time
	Roles                          []roleView `xml:"Roles>member"`
	Tags                           []tagView  `xml:"Tags>member"`
}

// truncation is how IAM says that there is another page.
type truncation struct {
	IsTruncated bool
	Marker      string `xml:",omitempty"`
}

func truncatedAt(next string) truncation { return truncation{next != "", next} }

// urlEncoded is the form in which IAM returns every policy document.
func urlEncoded(document string) string {
	return strings.ReplaceAll(url.QueryEscape(asIAMReturnsIt(document)), "+", "%20")
}

func (ro *role) view() roleView {
	view := roleView{
		RoleName: ro.Name, Path: ro.Path, Arn: ro.ARN, RoleID: ro.id, CreateDate: ro.createdAt,
		AssumeRolePolicyDocument: urlEncoded(ro.Trust), Tags: tagViews(ro.Tags),
	}
	if ro.Boundary != "" {
		view.PermissionsBoundary = &boundaryView{"Policy", ro.Boundary}
	}
	return view
}

func getRole(_ *Account, ro *role, _ *request) (any, error) {
	return struct{ Role roleView }{ro.view()}, nil
}

func getRolePolicy(_ *Account, ro *role, r *request) (any, error) {
	name := r.params.Get("PolicyName")
	document, ok := ro.Inline[name]
	if !ok {
		return nil, noSuchEntity.with("The role policy with name %s cannot be found.", name)
	}
	return struct{ RoleName, PolicyName, PolicyDocument string }{ro.Name, name, urlEncoded(document)}, nil
}

func listAttachedRolePolicies(a *Account, ro *role, r *request) (any, error) {
	type attachedView struct{ PolicyName, PolicyArn string }
	views, next, err := page(a, r, ro.Managed, func(arn string) (attachedView, bool) {
		return attachedView{lastSegment(arn), arn}, true
	})
	return struct {
		Policies []attachedView `xml:"AttachedPolicies>member"`
		truncation
	}{views, truncatedAt(next)}, err
}

func listRolePolicies(a *Account, ro *role, r *request) (any, error) {
	names, next, err := page(a, r, sortedKeys(ro.Inline), asIs)
	return struct {
		Names []string `xml:"PolicyNames>member"`
		truncation
	}{names, truncatedAt(next)}, err
}

func getPolicy(a *Account, r *request) (any, error) {
	type policyView struct {
		PolicyName, Arn, DefaultVersionId string
		IsAttachable                      bool
	}
	arn := r.params.Get("PolicyArn")
	if !a.policyExists(arn) {
		return nil, noSuchEntity.with("Policy %s was not found.", arn)
	}
	return struct{ Policy policyView }{policyView{lastSegment(arn), arn, "v1", true}}, nil
}

// cniPolicyDocument is the part of AmazonEKS_CNI_Policy that tells IPv4 from IPv6.
const cniPolicyDocument = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Resource":"*",` +
	`"Action":["ec2:AssignPrivateIpAddresses","ec2:DescribeInstances","ec2:DescribeSecurityGroups","ec2:DescribeSubnets"]}]}`

// SetPolicyDocument gives a managed policy its content. Any other, except AmazonEKS_CNI_Policy, reads as granting nothing.
func (a *Account) SetPolicyDocument(arn, document string) {
	a.lock()
	defer a.unlock()
	if a.policyDocuments == nil {
		a.policyDocuments = map[string]string{}
	}
	a.policyDocuments[arn] = document
}

func getPolicyVersion(a *Account, r *request) (any, error) {
	type versionView struct{ VersionId, Document string }
	arn := r.params.Get("PolicyArn")
	if !a.policyExists(arn) || r.params.Get("VersionId") != "v1" {
		return nil, noSuchEntity.with("Policy %s version %s does not exist.", arn, r.params.Get("VersionId"))
	}
	document := `{"Version":"2012-10-17","Statement":[]}`
	if arn == a.ManagedPolicy("AmazonEKS_CNI_Policy") {
		document = cniPolicyDocument
	}
	document = cmp.Or(a.policyDocuments[arn], document)
	return struct{ PolicyVersion versionView }{versionView{"v1", urlEncoded(document)}}, nil
}

func getOIDCProvider(a *Account, r *request) (any, error) {
	arn := r.params.Get("OpenIDConnectProviderArn")
	issuer, ok := a.oidcProviders[arn]
	if !ok {
		return nil, noSuchEntity.with("OpenIDConnect Provider not found for arn %s", arn)
	}
	return struct {
		Issuer    string   `xml:"Url"`
		Audiences []string `xml:"ClientIDList>member"`
	}{issuer, []string{"sts.amazonaws.com"}}, nil
}

// profileSummary has no tags, as in IAM's listings.
func (a *Account) profileSummary(p *InstanceProfile) (profileView, bool) {
	view := profileView{InstanceProfileName: p.Name, Path: "/", Arn: a.arn(serviceIAM, "instance-profile/"+p.Name)}
	if held := a.roleByARN(p.RoleARN); held != nil {
		view.Roles, view.CreateDate = []roleView{held.view()}, held.createdAt
	}
	return view, true
}

func listProfilesForRole(a *Account, ro *role, r *request) (any, error) {
	views, next, err := page(a, r, a.profilesOf(ro), a.profileSummary)
	return struct {
		Profiles []profileView `xml:"InstanceProfiles>member"`
		truncation
	}{views, truncatedAt(next)}, err
}

func getProfile(a *Account, p *InstanceProfile, _ *request) (any, error) {
	view, _ := a.profileSummary(p)
	view.Tags = tagViews(p.Tags)
	return struct{ InstanceProfile profileView }{view}, nil
}

func listProfileTags(a *Account, p *InstanceProfile, r *request) (any, error) {
	views, next, err := page(a, r, tagViews(p.Tags), asIs)
	return struct {
		Tags []tagView `xml:"Tags>member"`
		truncation
	}{views, truncatedAt(next)}, err
}

func removeRoleFromProfile(a *Account, p *InstanceProfile, r *request) (any, error) {
	name := r.params.Get("RoleName")
	if held := a.roleByName(name); held == nil || held.ARN != p.RoleARN {
		return nil, noSuchRole(name)
	}
	p.RoleARN = ""
	return noResult{}, nil
}

func deleteProfile(a *Account, p *InstanceProfile, _ *request) (any, error) {
	if p.RoleARN != "" {
		return nil, deleteConflict.with(mustLeaveProfile)
	}
	delete(a.profiles, p.Name)
	return noResult{}, nil
}
