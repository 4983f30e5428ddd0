package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/addonctl/addonctl/internal/sandbox"
)

type accountKey struct{}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			account, err := serve(env.Defer)
			if err != nil {
				return err
			}
			env.Values[accountKey{}] = &scripted{served: account}
			env.Vars = append(env.Vars, account.env...)
			env.Setenv("PATH", binaryFolder+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Defer(func() {
				if violations := account.Violations(); len(violations) > 0 {
					env.T().Fatal(violations)
				}
			})
			return os.CopyFS(filepath.Join(env.WorkDir, "examples"), os.DirFS("../examples"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "writes": writes, "next": next, "issue": issue, "json": oneJSONDocument, "mode": mode, "signalled": signalled,
		},
	})
}

// scripted is the account of one script.
type scripted struct {
	*served
	seen int
}

func accountOf(ts *testscript.TestScript) *scripted { return ts.Value(accountKey{}).(*scripted) }

func wantExit(ts *testscript.TestScript, err error, want string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit code %d, want %s", code, want)
	}
}

// exits CODE ARGS... runs addonctl.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	wantExit(ts, ts.Exec("addonctl", args[1:]...), args[0])
}

// signalled SIGNAL CODE ARGS... runs addonctl, and signals it once it follows an update.
func signalled(ts *testscript.TestScript, _ bool, args []string) {
	account, polled := accountOf(ts), make(chan struct{}, 1)
	account.SetFaults(func(call sandbox.Call) sandbox.Fault {
		if call.Action == "DescribeUpdate" {
			select {
			case polled <- struct{}{}:
			default:
			}
		}
		return sandbox.NoFault
	})
	defer account.SetFaults(nil)
	command := exec.Command(binary(), args[2:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = ts.MkAbs("."), account.env, ts.Stdout(), ts.Stderr()
	ts.Check(command.Start())
	select {
	case <-polled:
	case <-time.After(time.Minute):
	}
	ts.Check(command.Process.Signal(map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM}[args[0]]))
	wantExit(ts, command.Wait(), args[1])
}

// writes ACTIONS... wants just these writes since it was last called.
func writes(ts *testscript.TestScript, _ bool, want []string) {
	account := accountOf(ts)
	calls := account.Calls()[account.seen:]
	account.seen += len(calls)
	var got []string
	for _, call := range calls {
		if call.Write {
			got = append(got, call.Action)
		}
	}
	if strings.Join(want, " ") != "..." && strings.Join(got, " ") != strings.Join(want, " ") {
		ts.Fatalf("the writes were %v", got)
	}
}

// next CLUSTER ADDON OUTCOME decides how the add-on's next rollout ends.
func next(ts *testscript.TestScript, _ bool, args []string) {
	outcome := map[string]sandbox.Outcome{"conflict": sandbox.Conflict, "degraded": sandbox.Degraded, "stuck": sandbox.Stuck}[args[2]]
	accountOf(ts).clusters[args[0]].EditAddon(args[1], func(a *sandbox.Addon) { a.Outcomes = append(a.Outcomes, outcome) })
}

// issue CLUSTER ADDON MESSAGE makes an add-on DEGRADED. The message is a Go string's inside.
func issue(ts *testscript.TestScript, _ bool, args []string) {
	message, err := strconv.Unquote(`"` + args[2] + `"`)
	ts.Check(err)
	accountOf(ts).clusters[args[0]].EditAddon(args[1], func(a *sandbox.Addon) {
		a.Status, a.Issues = "DEGRADED", []sandbox.Issue{{Code: "InternalFailure", Message: message}}
	})
}

// json wants stdout to be one JSON document.
func oneJSONDocument(ts *testscript.TestScript, _ bool, _ []string) {
	if !json.Valid([]byte(ts.ReadFile("stdout"))) {
		ts.Fatalf("stdout is not one JSON document")
	}
}

// mode FILE OCTAL wants a file to have these permissions.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("the mode is %s", got)
	}
}
