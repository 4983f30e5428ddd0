package sandbox

import "time"

func (a *Account) callerARN() string { return a.arn(serviceIAM, "user/sandbox") }

func getCallerIdentity(a *Account, _ *request) (any, error) {
	return struct {
		Account, Arn string
		UserID       string `xml:"UserId"`
	}{AccountID, a.callerARN(), "AIDASANDBOX"}, nil
}

// assumeRole admits the caller to any role, and every role leads back to this account.
func assumeRole(a *Account, r *request) (any, error) {
	var result struct {
		Credentials struct {
			AccessKeyID                   string `xml:"AccessKeyId"`
			SecretAccessKey, SessionToken string
			Expiration                    time.Time
		}
		AssumedRoleUser struct{ Arn string }
	}
	session := lastSegment(r.params.Get("RoleArn")) + "/" + r.params.Get("RoleSessionName")
	keys := &result.Credentials
	keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken = accessKeyID, secretAccessKey, session
	keys.Expiration = a.clock.stamp().Add(time.Hour)
	result.AssumedRoleUser.Arn = a.arn(serviceSTS, "assumed-role/"+session)
	return result, nil
}
