package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/nilsafe/nilsafe/codegen/internal/command/diff"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
)

var effectCommand = command{
	name:     "effect",
	synopsis: "--crd PATH... --sample FILE... [--only PATH]... [--env K=V]... [--allow FILE] [flags] -- COMMAND...",
	summary:  "run an operator, and say which fields do not take effect or cannot be undone",
	help: `
Starts etcd and kube-apiserver on loopback, and COMMAND with a KUBECONFIG for
them. It then sets, changes, zeroes and removes each field of each sample, and
compares the objects that the operator writes. It never reaches a real cluster.

    go build -o bin/manager ./cmd
    nilsafe effect --crd config/crd/bases --sample config/samples/pool.yaml \
        --env ENABLE_WEBHOOKS=false -- bin/manager

The two programs come from KUBEBUILDER_ASSETS or PATH. Errors are not-updated,
not-undone, zero-replaced, declared-lost, never-settles and crashed. Warnings are
child-refused and no-effect. To accept a finding, put "RULE KIND PATH # reason"
in the --allow file.`,
	setup: func(flags *flag.FlagSet, std streams) func([]string) (int, error) {
		var opts effect.Options
		out := declareOutput(flags)
		repeated := func(name, usage string, into *[]string) {
			flags.Func(name, usage+"; may be repeated",
				func(value string) error { *into = append(*into, value); return nil })
		}
		repeated("crd", "install the CRDs in the file or folder `PATH`", &opts.CRDs)
		repeated("sample", "start from the resources in `FILE`, and create its other objects beside them",
			&opts.Samples)
		repeated("only", "try only the field `PATH` and those below it, inside a Kubernetes type too", &opts.Only)
		repeated("env", "give the operator the variable `K=V`", &opts.Env)
		allowFile := flags.String("allow", "", "accept the findings that `FILE` lists")
		limit := flags.Duration("timeout", 30*time.Minute,
			"stop after this `DURATION`, and print what was found (default 30m)")
		flags.IntVar(&opts.Width, "parallel", 48, "run `N` trials at once (default 48)")
		return func(args []string) (int, error) {
			opts.Command = args
			if err := checkEffect(opts); err != nil {
				return exitBroken, err
			}
			allowances, err := readAllowances(*allowFile, finding.Effect)
			if err != nil {
				return exitFor(err, std)
			}
			ignoreSignals() // the run ends its processes itself
			ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
			defer stop()
			ctx, cancel := context.WithTimeoutCause(ctx, *limit,
				fmt.Errorf("stopped after %s; raise --timeout, or narrow the run with --only", *limit))
			defer cancel()
			line := progress.Start(std.err)
			report, err := effect.Run(ctx, opts, line)
			if line.Stop(); report == nil {
				return exitFor(err, std)
			}
			diff.Accept(report, allowances)
			if err != nil || len(opts.Only) > 0 { // a part of the fields cannot show that a line is unused
				report.Findings = slices.DeleteFunc(report.Findings,
					func(f finding.Finding) bool { return f.Rule == finding.UnusedAllow })
			}
			code, unprinted := out.print(report, std)
			if err = errors.Join(err, unprinted); err != nil {
				return exitFor(err, std)
			}
			return code, nil
		}
	},
}

func checkEffect(opts effect.Options) error {
	switch {
	case len(opts.CRDs) == 0 || len(opts.Samples) == 0:
		return errUsage("name the CRDs with --crd, and a resource to start from with --sample")
	case len(opts.Command) == 0:
		return errUsage("name the operator's program after --")
	case opts.Width < 1:
		return errUsage("--parallel must be at least 1")
	}
	for _, variable := range opts.Env {
		if name, _, ok := strings.Cut(variable, "="); !ok || name == "" {
			return errUsage("--env takes NAME=VALUE")
		} else if lab.IsReserved(name) {
			return errUsage("--env " + name + " could lead the operator to a real cluster, so effect sets it itself")
		}
	}
	return nil
}
