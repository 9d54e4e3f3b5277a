package cli

import (
	"errors"
	"flag"
	"fmt"
	"go/scanner"
	"maps"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/applyconfig"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
)

var applyConfigCommand = command{
	name:     "applyconfig",
	synopsis: "[--verify] DIR...",
	summary:  "make generated apply configurations keep [] and {}",
	help: `
Rewrites the apply configurations below each DIR, as applyconfiguration-gen or
controller-gen wrote them, so that they can declare an empty list or map:

    WithHosts([]string{}...)           sends "hosts": []
    WithLabels(map[string]string{})    sends "labels": {}

Nil, or no argument, still declares nothing. Run it after that generator.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		verify := flags.Bool("verify", false, "write nothing, and exit 1 if a file would change")
		return func(dirs []string) (int, error) {
			if len(dirs) == 0 {
				return exitBroken, errUsage("name the folder of the apply configurations")
			}
			out := fileset.Set{}
			for _, dir := range dirs {
				fixed, err := applyconfig.Fix(dir)
				if syntax, ok := errors.AsType[scanner.ErrorList](err); ok {
					fmt.Fprintln(std.err, syntax)
					return exitFaults, nil
				} else if err != nil {
					return exitBroken, err
				}
				if len(fixed) == 0 {
					fmt.Fprintf(std.err, "%s: it holds no generated apply configuration\n", dir)
					return exitFaults, nil
				}
				maps.Copy(out, fixed)
			}
			return deliver(out, *verify, std)
		}
	},
}
