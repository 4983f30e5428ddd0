package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/addon"
)

// app is what every command shares: its streams, the flags of the root, and the exit code.
type app struct {
	stdin          io.Reader
	stdout, stderr report.Printer
	progress       *report.Progress

	region, profile, color string
	verbosity              int
	sandboxed              bool
	output                 string

	// accepted says that the command line was understood, so a later error is no usage error.
	accepted bool
	code     int
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := untilSignalled()
	defer stop()
	results := &checkedWriter{out: stdout}
	a := &app{stdin: stdin, stdout: report.Printer{Out: results}, stderr: report.Printer{Out: stderr}}
	a.stdout.Width, a.stdout.Height = terminalSize(stdout)
	a.stderr.Width, a.stderr.Height = terminalSize(stderr)
	root := a.rootCommand()
	root.SetArgs(joinWaitValue(args))
	root.SetOut(results)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.accepted {
		err = usageError(command, err)
		a.output = outputIn(args)
	}
	if err != nil && !errors.Is(err, results.err) {
		a.fail(ctx, verb(command), err)
	}
	if results.err != nil {
		a.stderr.Say("✗ the output could not be written: %v", results.err)
		return exitFailed
	}
	return a.code
}

// checkedWriter remembers its first error.
type checkedWriter struct {
	out io.Writer
	err error
}

func (w *checkedWriter) Write(text []byte) (int, error) {
	n, err := w.out.Write(text)
	w.err = cmp.Or(w.err, err)
	return n, err
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "addonctl",
		Short: "Make an EKS cluster's add-ons, and the IAM behind them, match an eksctl ClusterConfig",
		Example: `  addonctl update --sandbox                  # try it on a simulated cluster
  addonctl export --cluster prod > prod.yaml
  addonctl plan -f prod.yaml
  addonctl update -f prod.yaml`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			return a.setUp(command)
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.region, "region", "r", "", "AWS region, if no file sets one")
	flags.StringVarP(&a.profile, "profile", "p", "", "AWS profile, if no file sets one")
	flags.BoolVar(&a.sandboxed, "sandbox", false, "use a simulated account with a sample cluster, and no credentials")
	flags.IntVarP(&a.verbosity, "verbose", "v", report.Normal, "progress: 0 none, 2 warnings, 3 steps, 4 every AWS call")
	flags.StringVarP(&a.color, "color", "C", "auto", "color: auto, true or false")
	ignore(flags, func() { flags.BoolP("dumpLogs", "d", false, "") })
	complete(root, "color", "auto", "true", "false")

	root.AddCommand(
		a.updateCommand(), a.planCommand(), a.createCommand(), a.deleteCommand(),
		a.getCommand(), a.versionsCommand(), a.checkCommand(), a.auditCommand(), a.exportCommand(), a.pinCommand(), a.migrateCommand(),
		a.validateCommand(), a.renderCommand(), a.schemaCommand(), a.utilsCommand(), a.sandboxCommand(), a.versionCommand(),
	)
	addCompletion(root)
	a.completeNames(root)
	return root
}

func (a *app) setUp(command *cobra.Command) (err error) {
	if err := command.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := command.ValidateFlagGroups(); err != nil {
		return err
	}
	if output := command.Flags().Lookup("output"); output != nil {
		a.output = output.Value.String()
	}
	for _, printer := range []*report.Printer{&a.stdout, &a.stderr} {
		if printer.Color, err = usesColor(a.color, printer.Width > 0); err != nil {
			return err
		}
	}
	a.accepted, a.progress = true, report.NewProgress(a.stderr, a.verbosity)
	if a.sandboxed {
		a.stderr.Say("Sandbox: this AWS account is simulated, and forgotten when the command ends.")
	}
	return nil
}

// terminalSize is 0 for anything that is not a terminal.
func terminalSize(out io.Writer) (width, height int) {
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		width, height, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0), max(height, 0)
}

// verb is the command's name without its noun.
func verb(command *cobra.Command) string {
	for command.HasParent() && command.Parent().HasParent() {
		command = command.Parent()
	}
	return command.Name()
}

// fail ends a command that got nowhere. Machine-readable output still gets its one document.
func (a *app) fail(ctx context.Context, command string, err error) {
	a.code = exitCode(ctx, []addon.Status{fleet.StatusOf(err)}, false)
	a.stderr.Error("", err)
	_ = a.writeDocument(command, nil, err) // the error has been told already
}

// writeDocument prints a run as JSON or Markdown, if either was asked for.
func (a *app) writeDocument(command string, reports []*fleet.Report, err error) error {
	switch a.output {
	case outputJSON:
		return report.JSON(a.stdout.Out, report.NewDocument(command, a.code, reports, err))
	case outputMarkdown:
		return report.Markdown(a.stdout.Out, command, reports, err)
	}
	return nil
}
