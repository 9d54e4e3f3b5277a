package vet

import (
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/gowriter"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// schemas holds those that CRDs give the kinds.
type schemas map[*apitype.Kind]kindSchema

type kindSchema struct {
	*server.Schema
	maker *example.Maker
}

func matchSchemas(api *apitype.API, crds []*crdfile.CRD, diags *diag.List) schemas {
	all := schemas{}
	for _, kind := range api.Kinds {
		for _, crd := range crds {
			if group := kind.Group(); crd.Spec.Names.Kind != kind.Name() || group != "" && group != crd.Spec.Group {
				continue
			}
			for _, v := range crd.Spec.Versions {
				// A package whose name is no version stands for the one that is stored.
				if name := kind.Pkg().Name(); v.Name == name || v.Storage && !gowriter.IsVersion(name) {
					root := crd.Schemas[v.Name]
					all[kind] = kindSchema{root, example.NewMaker(root, crd.Spec.Group+"/"+v.Name, kind.Name())}
				}
			}
		}
	}
	if len(all) == 0 {
		diags.Add(diag.Diagnostic{
			Message: "none of the CRDs has the group, version and kind of a Go type that the packages use",
		})
	}
	return all
}

// judge asks the server's code for an object that is as u describes once it is stored.
func (all schemas) judge(u *flow.Unset) (legal, known bool) {
	s, known := all[u.Route[0].Kind]
	if !known || u.Route.Last().InMetadata() && u.Route[0].Name() == "ObjectMeta" {
		return false, false
	}
	object := s.maker.Value(s.Schema)
	for _, setting := range u.Settings {
		path := pathOf(setting.Route)
		if setting.JSON != "" {
			object, _ = s.maker.With(s.Schema, object, path, server.Decode([]byte(setting.JSON)))
		} else if at := s.At(path...); at != nil && len(s.ValuesAt(object, path)) == 0 {
			object, _ = s.maker.With(s.Schema, object, path, s.maker.Value(at))
		}
	}
	path, unset := pathOf(u.Route), server.Absent
	if at := s.At(path...); at != nil && at.Nullable &&
		(at.Default != nil || s.At(path[:len(path)-1]...).Requires(path[len(path)-1].Name)) {
		unset = nil
	}
	switch at := s.At(path...); {
	case u.Zero:
		unset = int64(0)
	case u.Items > 0 && at != nil && example.LimitsOf(at.Props).Items.Min < u.Items:
		if unset = []any{}; example.LimitsOf(at.Props).Items.Min > 0 {
			unset = s.maker.Value(at)
		}
	case u.Declared:
		return false, true
	}
	object, _ = s.maker.With(s.Schema, object, path, unset)
	verdict := s.Create(object)
	u.Witness = server.JSON(object)
	isSet := func(r apitype.Route) bool {
		return slices.ContainsFunc(s.ValuesAt(verdict.Stored, pathOf(r)), func(v server.Value) bool {
			list, isList := v.([]any)
			return v != nil && (!isList || len(list) >= u.Items)
		})
	}
	return verdict.Errors == nil && !slices.ContainsFunc(u.AlsoUnset, isSet) && (u.Zero || !isSet(u.Route)), true
}

func pathOf(route apitype.Route) (path server.Path) {
	for i, f := range route {
		if f.JSON != "" {
			path = append(path, server.Step{Name: f.JSON})
		}
		if i == len(route)-1 {
			break
		}
		for _, container := range f.Containers() {
			if _, isMap := container.(*types.Map); isMap {
				path = append(path, server.Entry)
			} else {
				path = append(path, server.Item)
			}
		}
	}
	return path
}

// legalString gives a witness that is made from markers a string that meets a pattern or format.
func legalString(b apitype.Bounds) string {
	schema, err := server.New(&server.Props{
		Type: "string", Pattern: b.Pattern, Format: b.Format, MinLength: new(int64(b.MinLength)),
	})
	if err != nil {
		return "a"
	}
	text, _ := example.NewMaker(schema, "", "").Value(schema).(string)
	return text
}
