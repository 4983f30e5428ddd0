package report

import (
	"errors"
	"fmt"
	"slices"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// These keep the errors of a file that is wrong throughout short enough to read.
const mostProblems, longestMessage = 50, 4000

func capped(all apis.Problems) apis.Problems {
	shown := slices.Clone(all[:min(len(all), mostProblems)])
	for i, problem := range shown {
		if len(problem.Message) > longestMessage {
			shown[i].Message = fmt.Sprintf("%.*s…", longestMessage, problem.Message)
		}
	}
	if len(all) > mostProblems {
		shown = append(shown, apis.Problem{Message: fmt.Sprintf("and %d more", len(all)-mostProblems)})
	}
	return shown
}

// problemsOf gives every error the form of a refusal's reasons.
func problemsOf(err error) apis.Problems {
	if problems, refused := errors.AsType[apis.Problems](err); refused || err == nil {
		return capped(problems)
	}
	if fleet.StatusOf(err) == addon.Interrupted {
		return apis.Problems{{Message: "stopped while reading; nothing is in flight"}}
	}
	return apis.Problems{{Message: awsx.Explain(err), Remedy: awsx.Remedy(err)}}
}

// Error prints why a cluster, or with no label the whole command, got nowhere.
func (p Printer) Error(label string, err error) {
	headline := string(fleet.StatusOf(err))
	if headline == string(fleet.Refused) {
		headline += "; nothing was written"
	}
	if label != "" {
		headline = label + ": " + headline
	}
	p.line(red, "✗ %s", headline)
	for _, problem := range problemsOf(err) {
		p.prose(plain, "  ", problem.Headline())
		p.remedy(problem.Remedy)
		p.block("      ", problem.Example)
	}
}
