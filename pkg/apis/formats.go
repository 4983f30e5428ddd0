package apis

import (
	"fmt"
	"regexp"
)

// format is the shape that a piece of text must have.
type format struct {
	what    string
	pattern *regexp.Regexp
	maxLen  int
	remedy  string
}

func (f format) admits(text string) bool { return len(text) <= f.maxLen && f.pattern.MatchString(text) }

var (
	clusterName = format{"a cluster name", regexp.MustCompile(`^[0-9A-Za-z][\w-]*$`), 100, "use up to 100 letters, digits, - and _"}
	regionName  = format{"a region", regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`), 40, "write it like us-west-2"}
	addonName   = format{"an add-on name", regexp.MustCompile(`^[0-9a-z][\w.-]*$`), 200, "write it like vpc-cni"}
	accountID   = format{"an account ID", regexp.MustCompile(`^\d{12}$`), 12, "write all twelve digits"}
	waveNumber  = format{"a wave", regexp.MustCompile(`^-?\d+$`), 9, "use a whole number"}
	ownerName   = format{"an owner", regexp.MustCompile(`^[\w.:/=+@ -]+$`), 256, "use up to 256 letters, digits, spaces and _.:/=+-@"}
	profileName = format{"a profile name", regexp.MustCompile(`^\PC+$`), 256, "name a profile of your AWS config"}
	roleName    = format{"a role name", regexp.MustCompile(`^[\w+=,.@-]+$`), 64, "use up to 64 letters, digits and _+=,.@-"}
	policyName  = format{"a policy name", regexp.MustCompile(`^[\w+=,.@-]+$`), 128, "use up to 128 letters, digits and _+=,.@-"}

	roleARN = format{"a role's ARN", regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/([!-~]+/)?[\w+=,.@-]{1,64}$`), 2048,
		"write it like arn:aws:iam::111122223333:role/NAME"}
	policyARN = format{"a policy's ARN", regexp.MustCompile(`^arn:aws[a-z-]*:iam::(aws|\d{12}):policy/([!-~]+/)?[\w+=,.@-]+$`), 2048,
		"write it like arn:aws:iam::aws:policy/NAME"}
	namespaceName = format{"a namespace", regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`), 63,
		"use up to 63 lower-case letters, digits and -"}
	serviceAccountName = format{"a service account name", regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`), 253,
		"use up to 253 lower-case letters, digits, - and ."}
)

// placeholder matches ${VAR}, ${VAR:-default} and {{ x }}, but not IAM's own ${aws:username} or ${*}.
var placeholder = regexp.MustCompile(`\$\{\s*[A-Za-z_][\w.]*\s*(:?[-=?][^}:]*)?\}|\{\{.*?\}\}`)

const renderFirst = "render the file with envsubst or your template tool first; addonctl expands nothing"

// validator collects a config's problems.
type validator struct {
	config   *ClusterConfig
	problems Problems
}

func (v *validator) refuse(field, message, remedy string) {
	v.problems = append(v.problems, v.config.Problem(field, message, remedy))
}

func (v *validator) filledIn(field, text string) bool {
	unfilled := placeholder.FindString(text)
	if unfilled != "" {
		v.refuse(field, unfilled+" was never filled in", renderFirst)
	}
	return unfilled == ""
}

func (v *validator) optional(field, text string, f format) {
	if text != "" && v.filledIn(field, text) && !f.admits(text) {
		v.refuse(field, fmt.Sprintf("%.200q is not %s", text, f.what), f.remedy)
	}
}

func (v *validator) required(field, text string, f format) {
	if text == "" {
		v.refuse(field, f.what+" is required", "")
	}
	v.optional(field, text, f)
}

// clearable checks a field that also takes None, which it puts in lower case.
func (v *validator) clearable(field string, text *string, f format) {
	if isNone(*text) {
		*text = None
		return
	}
	v.optional(field, *text, f)
}

// CheckRoleARN refuses a setting that is neither empty nor a role's ARN.
func CheckRoleARN(setting, arn string) error {
	v := validator{config: &ClusterConfig{}}
	v.optional(setting, arn, roleARN)
	return v.problems.Err()
}
