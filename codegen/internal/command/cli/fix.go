package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/fix"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

var fixCommand = command{
	name:     "fix",
	synopsis: "[--crd PATH]... [--only RULE,...] [--write] [flags] PKG...",
	summary:  "change the fields that lose values, and their uses",
	help: `
Makes a pointer of each single value that check finds lossy, and tags lists and
maps omitzero. It rewrites their uses in the whole module, tests included, so
that they mean what they meant, and generates the deep copies again. Without
--write it prints a diff:

    nilsafe fix ./api/...
    nilsafe fix --only zero-dropped --write ./api/...

By default it fixes the errors: default-replaces-zero, zero-replaces-default and
required-zero-dropped. --only takes those, zero-dropped and unset-written.
Nothing is written unless the whole module type-checks. The change breaks other
modules that use these fields.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		input := declareInput(flags)
		var only []*finding.Rule
		flags.Func("only", "fix these rules and no other, as a comma-separated `LIST`", func(list string) error {
			for name := range strings.SplitSeq(list, ",") {
				rule := finding.Named(strings.TrimSpace(name), fix.Rules)
				if rule == nil {
					return fmt.Errorf("%q is not among the rules that it can fix, %v", name, fix.Rules)
				}
				only = append(only, rule)
			}
			return nil
		})
		inPlace := flags.Bool("write", false, "change the files, rather than print a diff")
		return func(args []string) (int, error) {
			if code, err := input.read(args, std); code != exitOK {
				return code, err
			}
			result, err := fix.Run(fix.Options{Options: input.Options, Only: only})
			input.Progress.Stop()
			if err != nil {
				return exitBroken, err
			}
			if result.Diags.Failed() {
				result.Diags.Print(std.err)
				return exitFaults, nil
			}
			var changed []string
			if *inPlace {
				changed, err = write(result.Files, std.err)
			} else {
				changed, err = fix.Diff(std.out, result.Files)
			}
			if err != nil {
				return exitBroken, err
			}
			result.Diags.Print(std.err)
			summarize(std.err, result, len(changed), *inPlace)
			return exitOK, nil
		}
	},
}

func summarize(w io.Writer, r *fix.Result, files int, written bool) {
	verb := "would change"
	if written {
		verb = "changed"
	}
	if files == 0 {
		fmt.Fprintln(w, "Nothing to change.")
	} else {
		fmt.Fprintf(w, "Files that %s: %d. Fields made pointers: %d. Fields with a new tag alone: %d.\n", verb, files,
			r.Pointers, r.Tags)
	}
	if r.Left > 0 {
		fmt.Fprintf(w, "Fields left as they are, for the reasons above: %d.\n", r.Left)
	}
	if r.ByHand > 0 {
		fmt.Fprintf(w, "Findings that no pointer or tag in this module fixes: %d. nilsafe check says what does.\n",
			r.ByHand)
	}
	if files > 0 {
		fmt.Fprintln(w, "It cannot see uses through reflection, templates, fmt or an interface, "+
			"such as reflect.DeepEqual on a whole struct; run your tests.")
	}
	if files > 0 && r.Pointers > 0 {
		fmt.Fprintln(w, "The change breaks other modules that use these fields.")
	}
	if files > 0 && !written {
		fmt.Fprintln(w, "Run it again with --write to change the files.")
	}
}
