package cli

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/nilsafe/nilsafe/codegen/internal/command/objects"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

// output is the flags that every command with findings takes.
type output struct {
	format string
	failOn diag.Severity
	all    bool
}

func declareOutput(flags *flag.FlagSet) *output {
	o := &output{}
	flags.Func("format", "print as `FORMAT`: text, json or sarif", func(format string) error {
		if o.format = format; format != "text" && format != "json" && format != "sarif" {
			return errors.New("it takes text, json or sarif")
		}
		return nil
	})
	flags.Func("fail-on", "exit 1 from this `SEVERITY` on: error or warning", func(severity string) error {
		var known bool
		if o.failOn, known = map[string]diag.Severity{"error": diag.Error, "warning": diag.Warning}[severity]; !known {
			return errors.New("it takes error or warning")
		}
		return nil
	})
	flags.BoolVar(&o.all, "all", false, "in text, list every warning, note and path")
	return o
}

// print writes a report and returns the command's exit code.
func (o *output) print(report *finding.Report, std streams) (code int, err error) {
	report.Sort()
	report.Diags.Print(std.err)
	switch {
	case report.Diags.Failed() && report.Kinds == 0:
	case o.format == "json":
		err = report.WriteJSON(std.out)
	case o.format == "sarif":
		err = report.WriteSARIF(std.out)
	case o.all:
		err = report.WriteText(std.out, diag.Note)
	default:
		err = report.WriteText(std.out, o.failOn)
	}
	if report.Fails(o.failOn) {
		return exitFaults, err
	}
	return exitOK, err
}

// objectPaths is the flag --objects.
type objectPaths []string

func declareObjects(flags *flag.FlagSet) *objectPaths {
	paths := &objectPaths{}
	flags.Func("objects", "try the findings on the objects in the file or folder `PATH`, or - for kubectl's output; "+
		"may be repeated", func(path string) error {
		*paths = append(*paths, path)
		return nil
	})
	return paths
}

func (paths objectPaths) apply(report *finding.Report, line *progress.Line) error {
	if len(paths) == 0 {
		return nil
	}
	return objects.Apply(report, paths, os.Stdin, line)
}

// exitFor prints a fault in a file's content, and passes on any other error.
func exitFor(err error, std streams) (int, error) {
	if fault, ok := errors.AsType[*crdfile.Error](err); ok {
		fmt.Fprintln(std.err, fault)
		return exitFaults, nil
	}
	return exitBroken, err
}
