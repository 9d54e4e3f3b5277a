package cli

import (
	"flag"
	"fmt"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/gen"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

var genCommand = command{
	name:     "gen",
	synopsis: "[--crd-dir DIR] [--verify] [flags] PKG...",
	summary:  "generate accessors, deep copy, defaults, conversions and CRDs",
	help: `
Generates accessors, DeepCopy, DeepEqual, ApplyDefaults, scheme registration and
conversions beside the types of each package, and their CRDs. It reads
kubebuilder's markers and takes the place of "controller-gen object crd",
defaulter-gen and conversion-gen:

    nilsafe gen --crd-dir config/crd/bases ./api/...

Name all versions of a kind in one run. A field whose shape loses a value gets a
warning. After an error nothing is written.

Markers:
` + marker.Help(),
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		var opts gen.Options
		flags.StringVar(&opts.CRDDir, "crd-dir", "", "write the CRDs into `DIR`; without it, none are written")
		flags.BoolVar(&opts.AllowFloats, "allow-floats", false, "accept float32 and float64 fields")
		flags.BoolVar(&opts.Decodable, "decodable", false,
			"keep out even the odd values that the Go types cannot decode")
		flags.IntVar(&opts.MaxDescription, "max-desc-len", -1,
			"cut descriptions in CRDs to `N` bytes; 0 leaves them out")
		flags.StringVar(&opts.Load.Tags, "tags", "", "build tags, as a comma-separated `LIST`")
		flags.Var(&opts.ConversionWebhook, "conversion-webhook",
			"have the webhook at `NAMESPACE/SERVICE` convert; with +nilsafe:hub the default is system/webhook-service")
		headerFile := flags.String("header-file", "", "start each Go file with the comment in `FILE`")
		verify := flags.Bool("verify", false, "write nothing, and exit 1 if a generated file is stale")
		return func(args []string) (int, error) {
			if len(args) == 0 {
				return exitBroken, errUsage("name the API packages, such as ./api/...")
			}
			if opts.ConversionWebhook.Name != "" && opts.CRDDir == "" {
				return exitBroken, errUsage("--conversion-webhook changes the CRDs, so it needs --crd-dir")
			}
			opts.Load.Patterns, opts.CRDs = args, opts.CRDDir != ""
			var err error
			if opts.Header, err = readGoHeader(*headerFile, ""); err != nil {
				return exitBroken, err
			}
			out, diags, err := gen.Run(opts)
			if err != nil {
				return exitBroken, err
			}
			if len(out) == 0 && !diags.Failed() {
				diags.Add(diag.Diagnostic{
					Message: strings.Join(args, " ") +
						" has no API types; mark each kind and its list with +kubebuilder:object:root=true",
				})
			}
			diags.Print(std.err)
			if diags.Failed() {
				return exitFaults, nil
			}
			return deliver(out, *verify, std)
		}
	},
}

// deliver writes generated files or, to verify, names those that are stale.
func deliver(out fileset.Set, verify bool, std streams) (int, error) {
	if !verify {
		_, err := write(out, std.err)
		return exitOK, err
	}
	stale, err := out.Stale()
	for _, path := range stale {
		fmt.Fprintf(std.err, "%s: stale; run the same command without --verify\n", diag.Rel(path))
	}
	if len(stale) > 0 {
		return exitFaults, err
	}
	return exitOK, err
}
