// Package cli is the nilsafe command: its subcommands, flags and exit codes.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
)

// The exit codes of every subcommand.
const (
	exitOK     = 0
	exitFaults = 1 // findings, or faults in the input
	exitBroken = 2 // it could not run
)

// command is one subcommand.
type command struct {
	name     string
	synopsis string // its arguments
	summary  string // one line
	help     string // more, for --help
	// setup declares the flags and returns what runs once they are parsed. An
	// error from that means exitBroken.
	setup func(flags *flag.FlagSet, std streams) func(args []string) (int, error)
}

// streams holds results, and messages about the run.
type streams struct{ out, err io.Writer }

var commands = []command{
	genCommand,
	checkCommand,
	vetCommand,
	fixCommand,
	diffCommand,
	effectCommand,
	importCommand,
	applyConfigCommand,
	versionCommand,
}

// Main runs the command with these arguments and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		usage(stderr)
		return exitBroken
	}
	switch args[0] {
	case "help", "-h", "-help", "--help":
		if len(args) == 1 {
			usage(stdout)
			return exitOK
		}
		args = []string{args[1], "--help"}
	case "--version", "-version":
		args = []string{"version"}
	}
	for _, c := range commands {
		if c.name == args[0] {
			return c.run(args[1:], streams{stdout, stderr})
		}
	}
	if crdgen.HasOption(args) {
		return dropInCommand.run(args, streams{stdout, stderr})
	}
	fmt.Fprintf(stderr, "nilsafe: there is no command %q\n\n", args[0])
	usage(stderr)
	return exitBroken
}

func usage(w io.Writer) {
	fmt.Fprint(w, "nilsafe keeps false, 0, \"\", [] and {} apart from unset in Kubernetes custom resources.\n\n"+
		"Usage: nilsafe COMMAND [flags] [arguments]\n\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-13s %s\n", c.name, c.summary)
	}
	fmt.Fprint(w, "\nIt also takes controller-gen's command line; see nilsafe crd --help.\n\nRun nilsafe COMMAND "+
		"--help for its flags. Every command exits 0 when all is\nwell, 1 for findings or faults in its input, "+
		"and 2 when it could not run.\n")
}

// errUsage is a command line that makes no sense.
type errUsage string

func (e errUsage) Error() string { return string(e) }

func (c command) title() string { return strings.TrimSpace("nilsafe " + c.name) }

func (c command) run(args []string, std streams) int {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	work := c.setup(flags, std)
	rest, err := parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		c.usage(flags, std.out)
		return exitOK
	}
	code := exitBroken
	if err != nil {
		err = errUsage(err.Error())
	} else {
		code, err = work(rest)
	}
	if err == nil {
		return code
	}
	if !errors.Is(err, syscall.EPIPE) { // the reader has seen enough
		fmt.Fprintf(std.err, "%s: %v\n", c.title(), err)
	}
	if _, ok := errors.AsType[errUsage](err); ok {
		fmt.Fprintf(std.err, "Usage: %s %s\n", c.title(), c.synopsis)
	}
	return exitBroken
}

// parse takes flags from before and after the other arguments, up to a "--".
func parse(flags *flag.FlagSet, args []string) (rest []string, err error) {
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		used := len(args) - flags.NArg()
		if flags.NArg() == 0 || used > 0 && args[used-1] == "--" {
			return append(rest, flags.Args()...), nil
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}

func (c command) usage(flags *flag.FlagSet, w io.Writer) {
	fmt.Fprintf(w, "Usage: %s\n\n%s\n", strings.TrimSpace(c.title()+" "+c.synopsis), strings.TrimSpace(c.help))
	heading := "\nFlags:\n"
	flags.VisitAll(func(f *flag.Flag) {
		value, text := flag.UnquoteUsage(f)
		fmt.Fprintf(w, "%s  %-22s %s\n", heading, strings.TrimSpace("--"+f.Name+" "+value), text)
		heading = ""
	})
}

var versionCommand = command{
	name:    "version",
	summary: "print the version",
	help:    "Prints the version of the module that this command was built from.",
	setup: func(_ *flag.FlagSet, std streams) func([]string) (int, error) {
		return func([]string) (int, error) {
			version := "(devel)"
			if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
				version = info.Main.Version
			}
			_, err := fmt.Fprintln(std.out, "nilsafe", version)
			return exitOK, err
		}
	},
}
