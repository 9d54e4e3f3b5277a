package cli

import (
	"flag"

	"github.com/nilsafe/nilsafe/codegen/internal/command/check"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

var checkCommand = command{
	name: "check",
	synopsis: "[--crd PATH]... [--objects PATH]... [--format text|json|sarif] [--fail-on error|warning] [flags] " +
		"PKG[@VERSION]...",
	summary: "find the values that an API's Go types lose",
	help: `
Reads Go types beside their schema and reports each value that a typed client
would drop, invent or replace. It runs none of the code and changes no file:

    nilsafe check ./...
    nilsafe check --crd crds.yaml example.com/operator/api/v1@v1.2.3

Errors change behaviour: default-replaces-zero, zero-replaces-default,
required-zero-dropped, not-in-go, not-in-crd, no-conversion. Warnings are
zero-dropped, unset-written, write-through-getter, undecodable, refused-from-go,
constant-not-in-enum and rule-reads-unset; notes are foreign and respelled.
Accept a finding with // +nilsafe:allow=RULE above its field, type or package.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		input := declareInput(flags)
		flags.BoolVar(&input.Decodable, "decodable", false, "make the schemas from the markers as gen --decodable does")
		out, stored := declareOutput(flags), declareObjects(flags)
		return func(args []string) (int, error) {
			if code, err := input.read(args, std); code != exitOK {
				return code, err
			}
			report, err := check.Run(input.Options)
			if err == nil {
				err = stored.apply(report, input.Progress)
			}
			input.Progress.Stop()
			if err != nil {
				return exitFor(err, std)
			}
			return out.print(report, std)
		}
	},
}

// apiInput is what check and fix both take: packages, and perhaps their CRDs.
type apiInput struct {
	check.Options
	crdPaths []string
}

func declareInput(flags *flag.FlagSet) *apiInput {
	in := &apiInput{}
	flags.Func("crd", "take the schemas from the file or folder `PATH`, not from the markers; may be repeated",
		func(path string) error {
			in.crdPaths = append(in.crdPaths, path)
			return nil
		})
	flags.StringVar(&in.Load.Tags, "tags", "", "build tags, as a comma-separated `LIST`")
	return in
}

// read completes the options. If it gives exitOK, the caller must stop their progress line.
func (in *apiInput) read(args []string, std streams) (code int, err error) {
	if len(args) == 0 {
		return exitBroken, errUsage("name the API packages, such as ./api/...")
	}
	in.Load.Patterns = args
	in.Progress = progress.Start(std.err)
	in.Progress.Stepf("reading the CRDs")
	if in.CRDs, err = crdfile.Read(in.crdPaths...); err == nil {
		return exitOK, nil
	}
	in.Progress.Stop()
	return exitFor(err, std)
}
