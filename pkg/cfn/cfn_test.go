package cfn

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	m.Run()
}

func roleStack(name, action string) Definition {
	return Definition{NamedIAM: true, Template: `{"Resources":{
		"Role1":{"Type":"AWS::IAM::Role","Properties":{"RoleName":"` + name + `","AssumeRolePolicyDocument":` + sandbox.PodTrust + `}},
		"Policy1":{"Type":"AWS::IAM::Policy","Properties":{"PolicyName":"inline","Roles":[{"Ref":"Role1"}],
			"PolicyDocument":{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"` + action + `","Resource":"*"}]}}}},
		"Outputs":{"Role1":{"Value":{"Fn::GetAtt":["Role1","Arn"]}}}}`}
}

func clientFor(config aws.Config) Client {
	return Client{API: cloudformation.NewFromConfig(config), Timeout: time.Minute}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lifeOfAStack checks each step through IAM, not through CloudFormation's own word.
func lifeOfAStack(t *testing.T, config aws.Config, enforcesProtection bool) {
	ctx, client, roles := t.Context(), clientFor(config), iam.NewFromConfig(config)
	grants := func(action string) {
		t.Helper()
		out, err := roles.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: aws.String("app"), PolicyName: aws.String("inline")})
		if must(t, err); !strings.Contains(aws.ToString(out.PolicyDocument), action) {
			t.Errorf("the role lacks %s: %s", action, aws.ToString(out.PolicyDocument))
		}
	}
	first := roleStack("app", "s3:GetObject")
	first.Tags = map[string]string{"team": "a"}
	stack, err := client.Create(ctx, "roles", first)
	if must(t, err); !stack.Protected || stack.Tags["team"] != "a" || !strings.HasSuffix(stack.Outputs["Role1"], ":role/app") {
		t.Errorf("the new stack is %+v", stack)
	}
	grants("GetObject")

	must(t, client.Update(ctx, stack, roleStack("app", "s3:PutObject"), "Role1"))
	grants("PutObject")

	stack.Protected = enforcesProtection
	must(t, deleteAndWait(ctx, client, stack))
	if _, err := roles.GetRole(ctx, &iam.GetRoleInput{RoleName: aws.String("app")}); !awsx.Is(err, "NoSuchEntity") {
		t.Errorf("reading the deleted role: %v", err)
	}
	if left, err := client.Describe(ctx, "roles"); left != nil || err != nil {
		t.Errorf("reading the deleted stack: %+v, %v", left, err)
	}
}

func TestTheLifeOfAStackInTheSandbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timing := sandbox.RealisticTiming()
		timing.StaleRead = 10 * time.Second
		lifeOfAStack(t, sandbox.New(sandbox.Options{Timing: timing}).Config(), true)
	})
}

func TestTheLifeOfAStackOnMoto(t *testing.T) {
	moto := testenv.Tool(t, "moto_server")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	must(t, free.Close())
	host, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(t.Context(), moto, "--host", host, "--port", port)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	must(t, poll.Until(t.Context(), "moto", poll.Stack, time.Minute, func(context.Context) (bool, error) {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil, nil
	}))
	t.Setenv("AWS_ENDPOINT_URL", "http://"+address)
	config := aws.Config{Region: "us-west-2", BaseEndpoint: aws.String("http://" + address), Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	lifeOfAStack(t, config, false) // moto records termination protection, but neither enforces it nor lets it be switched off
}

func TestAChangeSetThatIsNotExecutedIsNotLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account := sandbox.New(sandbox.Options{Timing: sandbox.RealisticTiming()})
		client := clientFor(account.Config())
		stack, err := client.Create(t.Context(), "roles", roleStack("app", "s3:GetObject"))
		must(t, err)

		must(t, client.Update(t.Context(), stack, roleStack("app", "s3:GetObject"), "Role1"))
		err = client.Update(t.Context(), stack, roleStack("renamed", "s3:GetObject"), "Role1")
		if _, failed := errors.AsType[*Failure](err); !failed || !strings.Contains(err.Error(), "would destroy Role1") {
			t.Errorf("replacing the role: %v", err)
		}
		if now := account.Stacks()["roles"]; len(now.ChangeSets) > 0 || now.Status != "CREATE_COMPLETE" {
			t.Errorf("the stack is %+v", now)
		}
		if _, err := client.Create(t.Context(), "roles", roleStack("other", "s3:GetObject")); !errors.Is(err, ErrConflict) {
			t.Errorf("creating it again: %v", err)
		}
	})
}

func TestAFailedDeleteTellsWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account := sandbox.New(sandbox.Options{Timing: sandbox.RealisticTiming()})
		client := clientFor(account.Config())
		stack, err := client.Create(t.Context(), "roles", roleStack("app", "s3:GetObject"))
		must(t, err)
		account.AddInstanceProfile(sandbox.InstanceProfile{Name: "nodes", RoleARN: stack.Outputs["Role1"]})
		if err := deleteAndWait(t.Context(), client, stack); err == nil || !strings.Contains(err.Error(), "instance profile") {
			t.Errorf("got %v", err)
		}
	})
}

func deleteAndWait(ctx context.Context, client Client, stack *Stack) error {
	wait, err := client.Delete(ctx, stack)
	if err != nil {
		return err
	}
	return wait()
}
