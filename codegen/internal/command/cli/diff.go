package cli

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"sync"

	"github.com/nilsafe/nilsafe/codegen/internal/command/diff"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

var diffCommand = command{
	name:     "diff",
	synopsis: "[--objects PATH]... [--allow FILE] [--format text|json|sarif] [--fail-on error|warning] OLD NEW",
	summary:  "say what an upgrade of CRDs does to stored objects",
	help: `
Compares two releases of CRDs. Each error comes with an object that the API
server's own code takes under OLD, and prunes, refuses or defaults otherwise
under NEW. OLD and NEW are each a file, a folder, - or git:REF:PATH:

    nilsafe diff git:main:config/crd/bases config/crd/bases
    kubectl get pools -A -o json | nilsafe diff --objects - installed.yaml new.yaml

Errors are pruned, refused, default-changed, resource-changed and unproven.
Warnings are update-refused and merge-changed; widened is a note. To accept a
finding, put "RULE KIND PATH # reason" in the --allow file.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		out, stored := declareOutput(flags), declareObjects(flags)
		allowFile := flags.String("allow", "", "accept the findings that `FILE` lists")
		return func(args []string) (int, error) {
			if len(args) != 2 {
				return exitBroken, errUsage("name the old CRDs and the new ones")
			}
			if inputs := slices.Concat(args,
				*stored); len(inputs)-len(slices.DeleteFunc(inputs, func(arg string) bool { return arg == "-" })) > 1 {
				return exitBroken, errUsage("only one input can be -")
			}
			report, err := runDiff(args, *allowFile, stored, std)
			if err != nil {
				return exitFor(err, std)
			}
			return out.print(report, std)
		}
	},
}

func runDiff(args []string, allowFile string, stored *objectPaths, std streams) (*finding.Report, error) {
	allowances, err := readAllowances(allowFile, finding.Diff)
	if err != nil {
		return nil, err
	}
	line := progress.Start(std.err)
	defer line.Stop()
	line.Stepf("reading the CRDs")
	var crds [2][]*crdfile.CRD
	var errs [2]error
	var readers sync.WaitGroup
	for i, arg := range args {
		readers.Go(func() { crds[i], errs[i] = crdfile.ReadFrom(os.Stdin, arg) })
	}
	readers.Wait()
	if err := cmp.Or(errs[0], errs[1]); err != nil {
		return nil, err
	}
	report := diff.Releases(crds[0], crds[1], line)
	if report.Diags.Failed() {
		return report, nil
	}
	err = stored.apply(report, line)
	diff.Accept(report, allowances)
	return report, err
}

func readAllowances(file string, command finding.Command) ([]diff.Allowance, error) {
	if file == "" {
		return nil, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return diff.ParseAllowances(file, data, command)
}
