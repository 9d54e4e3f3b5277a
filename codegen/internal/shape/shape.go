// Package shape judges whether a Go field can hold every value that its schema allows.
package shape

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
	"github.com/nilsafe/nilsafe/codegen/internal/rules"
)

// Loss is a way in which a field changes what someone declared.
type Loss struct {
	Rule    string
	Message string // the consequence and the remedy
}

// Report warns of each field in the packages asked for that loses a value.
func Report(api *model.API) {
	for _, p := range api.Packages {
		for _, d := range p.Types {
			if !api.IsObject(d.Type()) {
				continue
			}
			visible := map[*model.Field]bool{}
			for _, path := range api.Properties(d.Type()) {
				visible[path.Last()] = true
			}
			for _, path := range api.Candidates(d.Type()) {
				f := path.Last()
				var losses []Loss
				switch {
				case !visible[f]:
					losses = []Loss{{"not-in-go", fmt.Sprintf("another field of %s has the JSON name %q, so %s is never read or written; rename one", d.Name(), f.JSON, f.Name())}}
				case len(path) > 1 || f.Owner.Decl != d || model.Marshals(d.Type()):
					continue
				case f.SaysInline && f.Tagged:
					losses = []Loss{{"not-in-go", fmt.Sprintf("the CRD inlines %s but JSON does not, so the server prunes it; embed the struct and give it no JSON name", f.Name())}}
				case f.Schema != nil:
					losses = Judge(api, f, f.Schema, f.Required)
				}
				for _, loss := range losses {
					if !slices.Contains(f.Allow, loss.Rule) {
						api.Diags.Addf(diag.Warning, f.Pos(), "%s: %s [%s]", cmp.Or(f.Path, d.Name()), loss.Message, loss.Rule)
					}
				}
			}
		}
	}
}

// Judge returns the losses of a field under the given schema.
func Judge(api *model.API, f *model.Field, s *rules.Schema, required bool) []Loss {
	t := f.Type()
	if model.IsMeta(t) {
		return nil
	}
	zero, known := zeroOf(api, t)
	spelled := model.JSON(zero)
	allowed := known && rules.Violation(s, zero) == ""
	defaulted := s.Default != nil && string(s.Default.Raw) != spelled
	// An empty root status counts as unset.
	root := f.Path == "status"

	switch {
	case model.IsNilable(t) && !f.OmitsZero():
		if required || s.Nullable || s.Default != nil {
			return nil
		}
		return []Loss{{"unset-written", "unset is written as null, which server-side apply refuses; " + remedy(f)}}
	case model.IsPointer(t), model.IsNilable(t) && !f.OmitEmpty, root:
		return nil
	case !f.OmitsZero() && defaulted:
		return []Loss{{"zero-replaces-default", fmt.Sprintf("unset is written as a zero, so the default %s never applies; %s", s.Default.Raw, remedy(f))}}
	case !f.OmitsZero() && !required && s.Default == nil:
		return []Loss{{"unset-written", "unset is written as a zero that nobody declared; " + remedy(f)}}
	case !f.OmitsZero(), !allowed, s.Default != nil && !defaulted:
		return nil
	case defaulted:
		return []Loss{{"default-replaces-zero", fmt.Sprintf("%s is omitted, so the default %s replaces it; %s", spelled, s.Default.Raw, remedy(f))}}
	case required:
		return []Loss{{"required-zero-dropped", fmt.Sprintf("%s is omitted, so the server refuses the object for lacking a required field; %s", spelled, remedy(f))}}
	}
	return []Loss{{"zero-dropped", fmt.Sprintf("%s is omitted, so it reads as unset; %s", spelled, remedy(f))}}
}

func remedy(f *model.Field) string {
	t := f.Type()
	switch {
	case model.IsPointer(t):
		return "add omitempty"
	case model.IsNilable(t):
		return "use omitzero alone"
	case f.OmitEmpty:
		return "use *" + typeName(f)
	}
	return "use *" + typeName(f) + " with omitempty"
}

func typeName(f *model.Field) string {
	return types.TypeString(f.Type(), func(p *types.Package) string {
		if p == f.Pkg() {
			return ""
		}
		return p.Name()
	})
}

// zeroOf returns the JSON value that decodes to t's zero or empty value.
func zeroOf(api *model.API, t types.Type) (zero any, known bool) {
	switch {
	case model.Is(t, model.IntStr, "IntOrString"):
		return json.Number("0"), true
	case model.Is(t, model.MetaV1, "Duration"):
		return "0s", true
	case model.Marshals(t):
		return nil, false
	case model.IsBytes(t):
		return "", true
	case model.IsSlice(t):
		return []any{}, true
	case model.IsMap(t), api.IsObject(t):
		return map[string]any{}, true
	}
	basic, ok := t.Underlying().(*types.Basic)
	switch {
	case !ok:
		return nil, false
	case basic.Info()&types.IsBoolean != 0:
		return false, true
	case basic.Info()&types.IsString != 0:
		return "", true
	}
	return json.Number("0"), true
}
