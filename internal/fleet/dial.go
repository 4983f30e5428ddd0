package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	// renewEarly keeps credentials from expiring between signing and arrival.
	renewEarly = time.Minute
	// fetchTimeout leaves room for one attempt that hangs, and the next.
	fetchTimeout = 40 * time.Second
)

// Dialer reads the environment and the shared config files, as every AWS tool does.
type Dialer struct {
	// Prompt asks for an MFA code, and Stdin gives it.
	Prompt func(string)
	Stdin  io.Reader

	// credentials are shared by a profile's regions, so that it asks for one code.
	credentials map[string]aws.CredentialsProvider
	promptLock  sync.Mutex
	// prompts counts those that are open, and answers those that have ended.
	prompts, answers atomic.Int64
}

// Dial is a Dial. It is not safe for concurrent use.
func (d *Dialer) Dial(ctx context.Context, profile, region string) (aws.Config, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(profile), config.WithRegion(region),
		config.WithLogger(logging.Nop{}),
		config.WithAPIOptions([]func(*middleware.Stack) error{awsx.BoundAttempts}), // the clients that fetch credentials get only these
		config.WithAssumeRoleCredentialOptions(d.withMFA),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = awsx.MaxInFlight })))
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return loaded, apis.Refuse("there is no AWS profile "+missing.Profile, "check the name against your AWS config")
	}
	if cache, isCached := loaded.Credentials.(*aws.CredentialsCache); isCached {
		if d.credentials == nil {
			d.credentials = map[string]aws.CredentialsProvider{}
		}
		if d.credentials[profile] == nil {
			d.credentials[profile] = boundedCredentials{cache, d}
		}
		loaded.Credentials = d.credentials[profile]
	}
	return loaded, err
}

func (d *Dialer) withMFA(o *stscreds.AssumeRoleOptions) {
	if o.SerialNumber == nil {
		return
	}
	if o.Duration == 0 {
		o.Duration = time.Hour // the SDK's 15 minutes would ask again in the middle of a rollout
	}
	device := *o.SerialNumber
	o.TokenProvider = func() (code string, err error) {
		d.prompts.Add(1)
		defer d.prompts.Add(-1)
		defer d.answers.Add(1)
		d.promptLock.Lock()
		defer d.promptLock.Unlock()
		d.Prompt("MFA code for " + device + ":")
		if _, err := fmt.Fscanln(d.Stdin, &code); err != nil {
			return "", &awsx.CredentialsError{Message: "no MFA code came for " + device, Remedy: "give it on standard input, which -f - cannot use too"}
		}
		return code, nil
	}
}

// boundedCredentials give up on a source that hangs, but not on a person who is typing.
type boundedCredentials struct {
	*aws.CredentialsCache
	dialer *Dialer
}

func (c boundedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if slices.Contains(c.ProviderSources(), aws.CredentialSourceProcess) { // it may be a login, and the SDK bounds it
		return c.CredentialsCache.Retrieve(ctx)
	}
	for {
		answers := c.dialer.answers.Load()
		bounded, cancel := context.WithTimeout(ctx, fetchTimeout)
		credentials, err := c.CredentialsCache.Retrieve(bounded)
		hasHung := err != nil && bounded.Err() != nil && ctx.Err() == nil
		cancel()
		if !hasHung {
			return credentials, err
		}
		if c.dialer.prompts.Load() == 0 && c.dialer.answers.Load() == answers {
			return credentials, &awsx.CredentialsError{
				Message: "the source of the AWS credentials did not answer within " + fetchTimeout.String(), Remedy: "check the route to STS or SSO, and run again",
			}
		}
	}
}
