package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/importer"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
)

var importCommand = command{
	name:     "import",
	synopsis: "--out DIR [--version V]... [--kind K]... [--reuse] [--name KIND.PATH=Name]... [--verify] SOURCE...",
	summary:  "write nil-safe Go packages for someone else's CRDs",
	help: `
Writes one package for each group and version, as DIR/GROUP/VERSION, with types,
accessors, DeepCopy, DeepEqual, ApplyDefaults and AddToScheme. The packages
depend only on k8s.io/apimachinery, and with --reuse on k8s.io/api:

    nilsafe import --out apis --version v1 sigs.k8s.io/gateway-api@v1.6.3/config/crd/standard

SOURCE is MODULE@VERSION[/FOLDER], which the go command fetches without touching
your go.mod; or YAML or JSON with any number of documents or Lists, or a folder of
such files. A package gets exactly the kinds of one run, and records that run for
go generate. After an error nothing is written.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		opts := importer.Options{Names: importer.Names{}}
		flags.StringVar(&opts.Out, "out", "", "write the packages below `DIR`")
		flags.Var(&opts.Versions, "version", "import only the API version `V`, such as v1; may be repeated")
		flags.Var(&opts.Kinds, "kind", "import only the kind `K`; may be repeated")
		flags.BoolVar(&opts.Reuse, "reuse", false,
			"use Condition, LabelSelector and the corev1 types where they fit, and spell type names out")
		flags.Var(opts.Names, "name", "name the type at a path, as `KIND.PATH=Name`; may be repeated")
		verify := flags.Bool("verify", false, "write nothing, and exit 1 if a generated file is stale")
		return func(args []string) (int, error) {
			if opts.Out == "" || len(args) == 0 {
				return exitBroken, errUsage("give --out and at least one source of CRDs")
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

func importCRDs(sources []string, opts importer.Options, std streams) (*importer.Result, error) {
	line := progress.Start(std.err)
	defer line.Stop()
	if os.Getenv("GOFILE") == importer.RecordFile { // go generate is running a package's record, in its folder
		opts.Again = "."
	}
	return importer.Run(sources, opts, line)
}
