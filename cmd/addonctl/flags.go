package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	outputText     = "text"
	outputTable    = "table"
	outputJSON     = "json"
	outputYAML     = "yaml"
	outputMarkdown = "markdown"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	options []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(text string) error {
	if c.value = strings.ToLower(text); !slices.Contains(c.options, c.value) {
		return errors.New("use one of " + strings.Join(c.options, ", "))
	}
	return nil
}

// words is a flag that repeats, or takes a list with commas. It refuses an empty word.
type words struct{ values *[]string }

func (w words) String() string { return strings.Join(*w.values, ",") }
func (w words) Type() string   { return "names" }

func (w words) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(word) == "" {
			return errors.New("a name is empty")
		}
		*w.values = append(*w.values, strings.TrimSpace(word))
	}
	return nil
}

// addOutput adds -o, whose default is the first of the formats.
func addOutput(command *cobra.Command, formats ...string) {
	command.Flags().VarP(&choice{formats[0], formats}, "output", "o", "format: "+strings.Join(formats, ", "))
	complete(command, "output", formats...)
}

// outputIn finds -o on a command line that could not be parsed.
func outputIn(args []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Usage = func() {}
	output := flags.StringP("output", "o", "", "")
	_ = flags.Parse(args) // whatever it got before an error will do
	return strings.ToLower(*output)
}

func complete(command *cobra.Command, flag string, words ...string) {
	must(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// must is for wiring flags, which fails only on a name that is misspelt in the source.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// ignore hides the flags that declare adds: eksctl's, accepted so that its scripts run, and of no effect.
func ignore(flags *pflag.FlagSet, declare func()) {
	known := map[string]bool{}
	flags.VisitAll(func(flag *pflag.Flag) { known[flag.Name] = true })
	declare()
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Hidden || !known[flag.Name] })
}

func usesColor(setting string, isTerminal bool) (bool, error) {
	switch strings.ToLower(setting) {
	case "auto":
		return isTerminal && os.Getenv("NO_COLOR") == "", nil
	case "true", "always", "fabulous":
		return true, nil
	case "false", "never":
		return false, nil
	}
	return false, fmt.Errorf("--color takes auto, true or false, not %q", setting)
}

// positive is a flag for a count or duration that must be above zero.
type positive[T int | time.Duration] struct {
	value *T
	kind  string
	parse func(string) (T, error)
}

func positiveInt(value *int) pflag.Value { return positive[int]{value, "int", strconv.Atoi} }

func positiveDuration(value *time.Duration) pflag.Value {
	return positive[time.Duration]{value, "duration", time.ParseDuration}
}

func (p positive[T]) String() string { return fmt.Sprint(*p.value) }
func (p positive[T]) Type() string   { return p.kind }

func (p positive[T]) Set(text string) (err error) {
	if *p.value, err = p.parse(text); err == nil && *p.value <= 0 {
		return errors.New("it must be above zero")
	}
	return err
}

// wait is --wait, which takes true, false or a timeout.
type wait struct {
	off     bool
	timeout time.Duration
}

func (w *wait) String() string { return strconv.FormatBool(!w.off) }
func (w *wait) Type() string   { return "bool|duration" }

func (w *wait) Set(text string) error {
	if on, err := strconv.ParseBool(text); err == nil {
		w.off = !on
		return nil
	}
	if w.off = false; positiveDuration(&w.timeout).Set(text) != nil {
		return errors.New("use true, false or a duration such as 10m")
	}
	return nil
}

// joinWaitValue turns "--wait 10m" into "--wait=10m", the only form in which pflag takes an optional value.
func joinWaitValue(args []string) []string {
	for i := 0; i+1 < len(args); i++ {
		if (args[i] == "--wait" || args[i] == "-w") && new(wait).Set(args[i+1]) == nil {
			args = slices.Concat(args[:i], []string{"--wait=" + args[i+1]}, args[i+2:])
		}
	}
	return args
}

// kubernetesVersion is a flag such as 1.35, which may be typed v1.35 or 1.35.2.
type kubernetesVersion string

var minorVersion = regexp.MustCompile(`^v?(\d+\.\d+)(\.\d+)?$`)

func (k *kubernetesVersion) String() string { return string(*k) }
func (k *kubernetesVersion) Type() string   { return "string" }

func (k *kubernetesVersion) Set(text string) error {
	match := minorVersion.FindStringSubmatch(text)
	if match == nil {
		return errors.New("write it like 1.35")
	}
	*k = kubernetesVersion(match[1])
	return nil
}
