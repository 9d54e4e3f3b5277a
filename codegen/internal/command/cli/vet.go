package cli

import (
	"flag"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/nilsafe/nilsafe/codegen/analyzer"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet"
)

var vetCommand = command{
	name:     "vet",
	synopsis: "[--crd PATH]... [--format text|json|sarif] [--fail-on error|warning] [flags] PKG...",
	summary:  "find nil dereferences and ignored fields in controller code",
	help: `
Reads the code that uses an API, with any kinds that it declares or imports.
It runs none of the code and changes no file. Name the whole program:

    nilsafe vet ./...

The errors are nil-deref, where an optional pointer is followed or an optional
map is written to while nothing shows that it is set, and index-empty. Warnings
are never-read, zero-overridden, write-through-getter and append-to-default.
Accept a finding with // nilsafe:allow=RULE on its line.
It also runs as go vet -vettool=$(which nilsafe), without never-read.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		input := declareInput(flags)
		noCompile := flags.Bool("no-compile", false,
			"read dependencies from source, which is quicker while the build cache is cold")
		out := declareOutput(flags)
		return func(args []string) (int, error) {
			if len(args) == 0 {
				return exitBroken, errUsage("name the packages, such as ./...")
			}
			if code, err := input.read(args, std); code != exitOK {
				return code, err
			}
			report, err := vet.Run(vet.Options{
				Load: input.Load, CRDs: input.CRDs, NoCompile: *noCompile, Progress: input.Progress,
			})
			input.Progress.Stop()
			if err != nil {
				return exitBroken, err
			}
			return out.print(report, std)
		}
	},
}

// ServeGoVet exits when it is done, if these are the arguments that go vet gives
// its -vettool. Otherwise it does nothing.
func ServeGoVet(args []string) {
	if len(args) == 0 {
		return
	}
	last := len(args) - 1
	// A flag's value may stand apart from it, as in -tags a vet.cfg.
	isCommand := last > 0 && !strings.HasPrefix(args[0], "-")
	if !isCommand && (args[last] == "-V=full" || args[last] == "-flags" || strings.HasSuffix(args[last], "vet.cfg")) {
		unitchecker.Main(analyzer.All()...)
	}
}
