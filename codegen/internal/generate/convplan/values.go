package convplan

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

type rename struct {
	marker.Rename
	pos token.Pos
}

// renames returns the value markers of a site: those of its field, then those of its type.
func (pl *planner) renames(s site) (all []rename) {
	if !model.IsBasic(model.Core(s.types[Spoke])) {
		return nil
	}
	markers := s.field.Markers.Ours
	if d := pl.api.Decl(model.Deref(s.types[Spoke])); d != nil && d.Source != pl.Packages[Hub].Package {
		markers = slices.Concat(markers, d.Markers.Ours)
	}
	for r, pos := range marker.All[marker.Rename](markers) {
		all = append(all, rename{r, pos})
	}
	return all
}

// valuesStep plans two scalars whose values are paired by markers. Where several
// markers have the same value on one side, the first counts for that side.
func (pl *planner) valuesStep(s site, renames []rename) *Step {
	step := &Step{Op: Values}
	ts := [2]types.Type{model.Deref(s.types[Spoke]), model.Deref(s.types[Hub])}
	enums := [2][]any{enumOf(s.schemas[Spoke]), enumOf(s.schemas[Hub])}
	add := func(from Side, c Case) {
		if _, known := step.Convert(from, c.From); !known {
			step.Cases[from] = append(step.Cases[from], c)
		}
	}
	for _, r := range renames {
		pl.used[r.pos] = true
		var values [2]any
		for side, text := range [2]string{r.From, r.To} {
			var err error
			if values[side], err = parseScalar(text, ts[side]); err == nil && enums[side] != nil &&
				!slices.Contains(enums[side], values[side]) {
				err = fmt.Errorf("the enum has only %s", server.JSON(enums[side]))
			}
			if err != nil {
				pl.api.Diags.Errorf(r.pos, "%s: +nilsafe:value: %s=%s: %v", s.at, [2]string{"from", "to"}[side], text,
					err)
			}
		}
		add(Spoke, Case{values[Spoke], values[Hub]})
		add(Hub, Case{values[Hub], values[Spoke]})
	}
	for from := range Side(2) {
		if kind(ts[Spoke]) == kind(ts[Hub]) {
			for _, v := range enums[from.Other()] {
				add(from, Case{v, v})
			}
			step.OthersStay[from] = enums[from.Other()] == nil
		}
	}
	unpaired := slices.DeleteFunc(enums[Spoke], func(v any) bool { _, ok := step.Convert(Spoke, v); return ok })
	if len(unpaired) > 0 {
		pl.api.Diags.Notef(s.field.Pos(), "%s: the hub has no counterpart of %s, "+
			"so a controller sees the field unset; add +nilsafe:value markers if it has", s.at, server.JSON(unpaired))
	}
	return step
}

// Convert returns what a Values step makes of a bool, an int64 or a string, and
// false if that has no counterpart.
func (s *Step) Convert(from Side, v any) (any, bool) {
	if i := slices.IndexFunc(s.Cases[from], func(c Case) bool { return c.From == v }); i >= 0 {
		return s.Cases[from][i].To, true
	}
	return v, s.OthersStay[from]
}

func parseScalar(text string, t types.Type) (any, error) {
	switch info := t.Underlying().(*types.Basic).Info(); {
	case info&types.IsString != 0:
		return text, nil
	case info&types.IsBoolean != 0 && (text == "true" || text == "false"):
		return text == "true", nil
	case info&types.IsInteger != 0:
		bits := int(types.SizesFor("gc", "amd64").Sizeof(t)) * 8
		if info&types.IsUnsigned == 0 {
			if n, err := strconv.ParseInt(text, 10, bits); err == nil {
				return n, nil
			}
		} else if n, err := strconv.ParseUint(text, 10, min(bits, 63)); err == nil {
			return int64(n), nil
		}
	case info&types.IsBoolean == 0:
		return nil, fmt.Errorf("it is a %s, and only booleans, integers and strings can be paired", t.Underlying())
	}
	return nil, fmt.Errorf("that is no %s", t.Underlying())
}

// enumOf returns the only values that a schema allows, or nil if it lists none.
func enumOf(s *server.Schema) (values []any) {
	if s == nil {
		return nil
	}
	for _, part := range append([]server.Props{*s.Props}, s.AllOf...) {
		var own []any
		for _, raw := range part.Enum {
			if v := server.Decode(raw.Raw); v != nil && (values == nil || slices.Contains(values, v)) {
				own = append(own, v)
			}
		}
		if own != nil {
			values = own
		}
	}
	return values
}
