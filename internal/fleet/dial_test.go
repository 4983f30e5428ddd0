package fleet

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	m.Run()
}

func TestAProfileWithMFAAsksOnceForAllItsRegions(t *testing.T) {
	account := sandbox.New(sandbox.Options{LogCalls: true})
	server, err := account.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Close() }()
	for _, pair := range server.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	const profiles = "[profile keys]\naws_access_key_id=test\naws_secret_access_key=test\n" +
		"[profile admin]\nsource_profile=keys\nrole_arn=arn:aws:iam::111122223333:role/admin\nmfa_serial=arn:aws:iam::111122223333:mfa/me\n"
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	if err := os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte(profiles), 0o600); err != nil {
		t.Fatal(err)
	}
	prompts := 0
	dialer := &Dialer{Stdin: strings.NewReader("123456\n"), Prompt: func(string) { prompts++ }}
	for _, region := range []string{"us-west-2", "eu-west-1"} {
		config, err := dialer.Dial(t.Context(), "admin", region)
		if err == nil {
			_, err = config.Credentials.Retrieve(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if calls := account.Calls(); prompts != 1 || len(calls) != 1 || !strings.Contains(calls[0].Body, "TokenCode=123456") {
		t.Errorf("%d prompts, and the calls %v", prompts, calls)
	}
}

func TestASourceOfCredentialsThatHangsIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			<-t.Context().Done()
			return aws.Credentials{}, t.Context().Err()
		})
		started := time.Now()
		_, err := boundedCredentials{aws.NewCredentialsCache(hangs), &Dialer{}}.Retrieve(t.Context())
		if err == nil || !strings.Contains(err.Error(), "did not answer") || time.Since(started) != fetchTimeout {
			t.Errorf("got %v after %v", err, time.Since(started))
		}
	})
}
