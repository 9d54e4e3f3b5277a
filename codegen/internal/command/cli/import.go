package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/importer"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

var importCommand = command{
	name:     "import",
	synopsis: "--out DIR [--reuse] [--name KIND.PATH=Name]... [--verify] CRD_FILE...",
	summary:  "write nil-safe Go packages for someone else's CRDs",
	help: `
Writes one package for each group and version, as DIR/GROUP/VERSION, with types,
accessors, DeepCopy, DeepEqual, ApplyDefaults and AddToScheme. The packages
depend only on k8s.io/apimachinery, and with --reuse on k8s.io/api:

    nilsafe import --out apis crds.yaml

CRD_FILE is YAML or JSON with any number of documents or Lists, or a folder of
such files. A package gets exactly the kinds that one run is given. After an
error nothing is written.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		opts := importer.Options{Names: importer.Names{}}
		flags.StringVar(&opts.Out, "out", "", "write the packages below `DIR`")
		flags.BoolVar(&opts.Reuse, "reuse", false,
			"use Condition, LabelSelector and the corev1 types where they fit, and spell type names out")
		flags.Var(opts.Names, "name", "name the type at a path, as `KIND.PATH=Name`; may be repeated")
		verify := flags.Bool("verify", false, "write nothing, and exit 1 if a generated file is stale")
		return func(args []string) (int, error) {
			if opts.Out == "" || len(args) == 0 {
				return exitBroken, errUsage("give --out and at least one file of CRDs")
			}
			res, err := importCRDs(args, opts, std)
			if err != nil {
				return exitFor(err, std)
			}
			res.Diags.Print(std.err)
			if res.Diags.Failed() {
				return exitFaults, nil
			}
			if code, err := deliver(res.Files, *verify, std); err != nil || *verify {
				return code, err
			}
			for _, dir := range res.Gone {
				os.Remove(dir) // unless the user has files there
			}
			for _, pkg := range res.Packages {
				fmt.Fprintf(std.out, "%s: %s\n", diag.Rel(pkg.Dir), strings.Join(pkg.Kinds, ", "))
			}
			return exitOK, nil
		}
	},
}

func importCRDs(paths []string, opts importer.Options, std streams) (*importer.Result, error) {
	line := progress.Start(std.err)
	defer line.Stop()
	line.Stepf("reading CRDs")
	crds, err := crdfile.Read(paths...)
	if err != nil {
		return nil, err
	}
	return importer.Run(crds, opts, line)
}
