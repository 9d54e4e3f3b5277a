package fix

import (
	"fmt"
	"go/token"
	"go/types"
	"go/version"
	"slices"

	"golang.org/x/mod/semver"
	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/command/check"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/lossiness"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// fieldID identifies a field across loads, and across a package and its test variants.
type fieldID struct {
	file   string
	offset int
}

func fieldIDAt(fset *token.FileSet, pos token.Pos) fieldID {
	p := fset.PositionFor(pos, false)
	return fieldID{p.Filename, p.Offset}
}

// change is what is to become of one field.
type change struct {
	field    *model.Field // as it was
	name     string       // Type.Field
	remedy   lossiness.Remedy
	required bool // by every schema that it loses a value under

	left   string // why it is not changed after all
	leftAt token.Position
}

// leave gives the field up. The first reason stands.
func (c *change) leave(at token.Position, format string, args ...any) {
	if c.left == "" {
		c.left, c.leftAt = fmt.Sprintf(format, args...), at
	}
}

// plan chooses the fields to change, and returns their module if there are any.
func (j *job) plan() (home *packages.Module, err error) {
	var diags diag.List
	api, targets, err := check.Load(j.Options.Options, &diags)
	if err != nil {
		return nil, err
	}
	if api.Valid && len(targets) == 0 {
		diags.Add(check.NothingToCheck(j.Options.Options))
	}
	j.Diags = diags
	for _, t := range targets {
		m := t.Kind.Source.Module
		switch {
		case m == nil || !m.Main && (m.Replace == nil || m.Replace.Version != ""):
			return nil, fmt.Errorf("%s is not in your module, so it cannot be changed; "+
				"nilsafe import makes types of your own from its CRDs", t.Kind.Pkg().Path())
		case home != nil && home.Path != m.Path:
			return nil, errTwoModules
		}
		home, j.kinds = m, append(j.kinds, t.Kind.Pkg().Path())
		for _, l := range lossiness.Judge(api, t.Kind, t.Group+"/"+t.Version, t.Schema) {
			if !l.Accepted && (slices.Contains(j.Only, l.Rule) || j.Only == nil && l.Rule.Severity == diag.Error) {
				j.choose(api, l)
			}
		}
	}
	for _, c := range j.changes {
		at := api.Fset.Position(c.field.Pos())
		switch {
		case c.remedy == lossiness.StructPointer:
			c.leave(at, "it is a struct, and only single values, lists and maps are changed; make it a pointer by hand")
		case c.remedy == lossiness.Pointer && c.field.Embedded():
			c.leave(at, "it is embedded, so its methods would be called on nil; give it a name first")
		case c.remedy == lossiness.Pointer && !isLeaf(c.field.Type()):
			c.leave(at, "what its type's zero value means is not known; make it a pointer by hand")
		}
	}
	if j.active() == 0 {
		return nil, nil
	}
	return home, nil
}

func (j *job) choose(api *model.API, l lossiness.Loss) {
	if l.Field == nil || l.Remedy == lossiness.ByHand {
		j.ByHand++
		return
	}
	at := fieldIDAt(api.Fset, l.Field.Pos())
	if j.changes[at] == nil {
		j.changes[at] = &change{field: l.Field, name: l.Subject, remedy: l.Remedy, required: true}
	}
	c := j.changes[at]
	c.required = c.required && l.Required
	if rule, found := l.ReadByRule(); found {
		c.leave(api.Fset.Position(l.Pos), "the rule %s reads it, and would fail with \"no such key\" once it can be "+
			"unset; test it with has() there, or give it a default", rule)
	}
	if l.Remedy == lossiness.StructPointer { // omitzero must suit every path
		c.remedy = l.Remedy
	}
}

func isLeaf(t types.Type) bool {
	return model.IsBasic(t) || model.KnownType(t) != nil && model.KnownType(t).Readers != nil
}

// fieldNames returns the names of the fields whose type is to change.
func (j *job) fieldNames() map[string]bool {
	names := map[string]bool{}
	for _, c := range j.changes {
		if c.left == "" && c.remedy == lossiness.Pointer {
			names[c.field.Name()] = true
		}
	}
	return names
}

// warnOfOldReaders names what, in this module, does not know omitzero and would write null for an unset list.
func (j *job) warnOfOldReaders() {
	usesOmitZero := false
	for _, c := range j.changes {
		usesOmitZero = usesOmitZero || c.left == "" && c.remedy == lossiness.OmitZero
	}
	if !usesOmitZero {
		return
	}
	goMod := token.Position{Filename: j.home.GoMod}
	if version.Compare("go"+j.home.GoVersion, "go1.24") < 0 {
		j.say(diag.Warning, goMod, "Go before 1.24 ignores omitzero and writes null for an unset list or map; "+
			"raise the go line, which says %s", j.home.GoVersion)
	}
	if m := j.units[0].deps["k8s.io/apimachinery"]; m != nil && semver.Compare(m.Version, "v0.34.0-0") < 0 {
		j.say(diag.Warning, goMod, "ToUnstructured ignores omitzero before k8s.io/apimachinery v0.34 and writes null "+
			"for an unset list or map; this is %s", m.Version)
	}
}
