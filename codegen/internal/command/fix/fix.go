// Package fix changes the fields that lose values, and their uses throughout
// their module and those that build with it, so that the code means what it meant.
package fix

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/command/check"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/source/lossiness"
)

// Rules are those that a change of shape can fix.
var Rules = []*finding.Rule{
	finding.DefaultReplacesZero, finding.ZeroReplacesDefault, finding.RequiredZeroDropped, finding.ZeroDropped,
	finding.UnsetWritten,
}

// Options say what to fix.
type Options struct {
	check.Options
	Only []*finding.Rule // nil for the errors
}

// Result is a change that has been type-checked but not written.
type Result struct {
	Files fileset.Set // empty if Diags has an error
	// Diags has the fields that were left, and the uses that deserve a look.
	Diags diag.List
	// Pointers and Tags count the fields changed in type, and in tag alone. Left
	// counts those that could not be, and ByHand the findings that no field's shape causes.
	Pointers, Tags, Left, ByHand int
}

// job is one run.
type job struct {
	Options
	*Result
	*module
	changes map[fieldID]*change
	kinds   []string         // the import paths of the packages that were checked
	writers map[fieldID]bool // which of the user's functions may write to memory that they did not make
	// accessors holds the generated methods, as "import/path.Type.Method".
	accessors map[string]bool
	notes     []diag.Diagnostic // of the latest rewriting
}

// Run works the change out in memory. An error means that it could not run at all.
func Run(opts Options) (*Result, error) {
	if i := slices.IndexFunc(opts.Load.Patterns, check.IsRemote); i >= 0 {
		return nil, fmt.Errorf("%s is not in your module, so it cannot be changed; "+
			"nilsafe import makes types of your own from its CRDs", opts.Load.Patterns[i])
	}
	modules := opts.Load.ByModule(false)
	if len(modules) > 1 {
		return nil, errTwoModules
	}
	opts.Load = modules[0]
	j := &job{Options: opts, Result: &Result{}, changes: map[fieldID]*change{}, writers: map[fieldID]bool{}}
	home, err := j.plan()
	if err != nil || j.Diags.Failed() {
		return j.Result, err
	}
	if home != nil {
		if err := j.fix(home); err != nil {
			return nil, err
		}
	}
	for _, c := range j.changes {
		switch {
		case c.left != "":
			j.Left++
			j.say(diag.Warning, c.leftAt, "%s is left as it is: %s", c.name, c.left)
		case c.remedy == lossiness.Pointer:
			j.Pointers++
		default:
			j.Tags++
		}
	}
	return j.Result, nil
}

func (j *job) say(severity diag.Severity, pos token.Position, format string, args ...any) {
	j.Diags.Add(diag.Diagnostic{Pos: pos, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

// active returns how many fields are still to be changed.
func (j *job) active() (n int) {
	for _, c := range j.changes {
		if c.left == "" {
			n++
		}
	}
	return n
}

func (j *job) fix(home *packages.Module) (err error) {
	j.Progress.Stepf("loading the modules and their tests")
	if j.module, err = loadModule(home, j.Load, j.fieldNames()); err != nil {
		return err
	}

	// Which getters there will be depends on which fields change, so a first
	// rewriting does without them. It also finds the fields to leave.
	var draft fileset.Set
	for before := -1; before != j.active(); {
		before = j.active()
		if draft, err = j.rewrite(); err != nil {
			break
		}
	}
	if err != nil && len(j.broken) > 0 {
		j.refuse("", nil)
		return nil
	} else if err != nil || len(draft) == 0 {
		return err
	}

	// Packages that are new to gen get its output if that compiles, and otherwise keep their deep copy's style.
	var faults, notes []diag.Diagnostic
	why := "the module would not compile after the change, so nothing is changed; " +
		"keep the field concerned with +nilsafe:allow, or rewrite that use first"
	for _, adopt := range []bool{true, false} {
		j.Progress.Stepf("generating")
		g, err := j.regenerate(draft, adopt)
		if err != nil {
			return err
		}
		if faults = g.faults; len(faults) == 0 {
			j.accessors = g.accessors
			out, err := j.rewrite()
			if err != nil {
				return err
			}
			maps.Copy(out, g.files)
			j.Progress.Stepf("type-checking the result")
			var surprises []diag.Diagnostic
			if faults, surprises, err = j.faultsAfter(out); err != nil {
				return err
			}
			if len(faults)+len(surprises) == 0 {
				j.accept(out, append(notes, g.notes...))
				return nil
			}
			if len(faults) == 0 {
				faults, why = surprises, "new accessors would change what the code does, so nothing is changed; "+
					"mark the field concerned +nilsafe:accessors=false"
				notes = []diag.Diagnostic{
					{
						Pos: faults[0].Pos, Severity: diag.Note,
						Message: "no package gets accessors, since " + faults[0].Message,
					},
				}
			}
		}
		if !g.adopted {
			break
		}
	}
	j.refuse(why, faults)
	return nil
}

func (j *job) accept(out fileset.Set, notes []diag.Diagnostic) {
	j.Files = out
	for _, d := range slices.Concat(j.notes, notes) {
		j.Diags.Add(d)
	}
	for _, pos := range j.unseen {
		j.say(diag.Warning, pos, "this may use a changed field, but the file is outside every build that has the "+
			"changed types, so it is not rewritten")
	}
	j.warnOfOldReaders()
}

func (j *job) refuse(why string, faults []diag.Diagnostic) {
	if len(j.broken) > 0 {
		faults, why = j.broken, "the module does not compile as it is, so nothing is changed"
	}
	j.say(diag.Error, token.Position{}, "%s", why)
	const most = 20
	for _, d := range faults[:min(most, len(faults))] {
		j.Diags.Add(d)
	}
}

var errTwoModules = errors.New("the packages are in several modules; fix one at a time")
