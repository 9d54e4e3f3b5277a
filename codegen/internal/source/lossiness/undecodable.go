package lossiness

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"go/types"
	"math"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// judgeDecoding looks for a value that the schema admits at n and the Go type cannot decode.
func (w *walker) judgeDecoding(n *node) {
	// What has no schema is reported once, at the field where the schema ends.
	if !n.described || n.parent == nil {
		return
	}
	t := value(n.typ)
	decodes := func(v server.Value) bool { return w.decodes(t, n.field, v) }
	gaps := model.GapsOf(t)
	report := func(v server.Value, minor bool, advice string) {
		l := w.add(n, finding.Undecodable, v,
			fmt.Sprintf("the server stores %s, which %s cannot decode, and then every list of the kind fails; %s",
				short(server.JSON(v)), typeName(t, n.home().Pkg()), advice))
		l.Minor, l.test = minor, func(v server.Value) bool { return !decodes(v) }
	}
	first := func(candidates ...server.Value) (server.Value, bool) {
		i := slices.IndexFunc(candidates, func(v server.Value) bool {
			return !decodes(v) && n.schema.Unchecked().Allows(v)
		})
		if i < 0 {
			return nil, false
		}
		return candidates[i], true
	}
	tighten := map[bool]string{
		false: "bound it in the schema, as nilsafe gen does",
		true:  "bound it in the schema, as nilsafe gen --decodable does",
	}
	if v, found := first(gaps.Usual...); found {
		report(v, false, tighten[false])
	} else if v, found := first(w.ofOtherTypes(n, t)...); found && n.field != nil && n.field.Opaque {
		report(v, false, "give it a schema, or hold it as apiextensionsv1.JSON and decode it in the controller")
	} else if found {
		report(v, false, "make the schema and the Go type agree")
	} else if v, found := first(gaps.Odd...); found {
		report(v, true, tighten[true])
	} else if v, found := first(w.nearLimits(n, gaps)...); found {
		report(v, len(gaps.Usual) == 0, tighten[len(gaps.Usual) == 0])
	}
}

// ofOtherTypes returns the values to try where the schema admits a JSON type that t does not have.
func (w *walker) ofOtherTypes(n *node, t types.Type) (all []server.Value) {
	s := n.schema
	if known := model.KnownType(t); known != nil && !s.XIntOrString && s.Type != "string" ||
		known == nil && s.Type != jsonType(t) || n.field != nil && n.field.Quoted() {
		all = append(all, w.maker.Value(s), "a", int64(1), 1.5)
	}
	if s.Type == "array" && model.IsBytes(t) {
		all = append(all, []any{int64(-1)})
	}
	if len(s.Enum) > 0 {
		all = append(all, example.LimitsOf(s.Props).Enum...)
	}
	if s.KeepsUnknown && w.encoding(t) == standard {
		all = slices.Insert(all, 0, w.misfits(t, s, 3)...)
	}
	if m, isMap := t.Underlying().(*types.Map); isMap && jsonType(m.Key()) == "integer" && s.Values() != nil {
		all = append(all, map[string]any{"a": w.maker.Value(s.Values())})
	}
	return all
}

// misfits returns values of t's own JSON type with a part of the wrong type, where s does not describe that part.
func (w *walker) misfits(t types.Type, s *server.Schema, depth int) (all []server.Value) {
	wrong := func(step server.Step, t types.Type) {
		if depth > 0 && s.At(step) == nil {
			for _, v := range append(w.misfits(value(t), nil, depth-1), int64(0), "a") {
				v, _ = w.maker.With(s, nil, server.Path{step}, v)
				all = append(all, v)
			}
		}
	}
	switch {
	case w.encoding(t) != standard || model.Is(t, model.MetaV1, "ObjectMeta"):
	case model.IsMap(t):
		wrong(server.Entry, model.Elem(t))
	case jsonType(t) == "array":
		wrong(server.Item, model.Elem(t))
	case w.api.Struct(t) != nil:
		for _, path := range w.members(t).paths {
			if builtIn := s != nil && s.Resource && model.IsMeta(path[0].Type()); !builtIn && len(all) < 8 {
				wrong(server.Step{Name: path.Last().JSON}, path.Last().Type())
			}
		}
	}
	return all
}

// nearLimits returns what the schema's own patterns and bounds admit outside those of the type.
func (w *walker) nearLimits(n *node, gaps model.Gaps) []server.Value {
	own := example.LimitsOf(n.schema.Unchecked().Props)
	unlimited := len(own.Text.Match) == 0 && own.Text.Max == math.MaxInt && math.IsInf(own.Low.Value, 0) &&
		math.IsInf(own.High.Value, 0)
	if gaps.Closed == nil || unlimited || slices.Contains(own.Text.Match, gaps.Closed.Pattern) {
		return nil
	}
	hints := example.Thresholds(gaps.Closed)
	if gaps.Closed.Pattern != "" {
		hints.Patterns = append(hints.Patterns, `^[1-9][0-9]{20}`)
	}
	return w.maker.Candidates(n.schema.Unchecked(), hints)
}

// decodes reports whether encoding/json reads v into a t, as far as the type's declaration tells. f may be nil.
func (w *walker) decodes(t types.Type, f *model.Field, v server.Value) bool {
	t = value(t)
	if known := model.KnownType(t); known != nil && known.Recode != nil {
		_, err := known.Recode(v)
		return err == nil
	}
	if v == nil || w.encoding(t) != standard || types.IsInterface(t) {
		return true
	}
	if f != nil && f.Quoted() {
		text, isText := v.(string)
		return isText && json.Valid([]byte(text)) && w.decodes(t, nil, server.Decode([]byte(text)))
	}
	switch v := v.(type) {
	case []any:
		return !model.IsMap(t) && model.Elem(t) != nil &&
			!slices.ContainsFunc(v, func(item any) bool { return !w.decodes(model.Elem(t), nil, item) })
	case map[string]any:
		return jsonType(t) == "object" && w.decodesMembers(t, v)
	case string:
		if _, err := base64.StdEncoding.DecodeString(v); model.IsBytes(t) {
			return err == nil
		}
	}
	basic, isBasic := t.Underlying().(*types.Basic)
	return isBasic && model.Fits(v, basic)
}

func (w *walker) decodesMembers(t types.Type, object map[string]any) bool {
	for name, member := range object {
		if m, isMap := t.Underlying().(*types.Map); isMap {
			badKey := jsonType(m.Key()) == "integer" && !w.decodes(m.Key(), nil, json.Number(name))
			if badKey || !w.decodes(m.Elem(), nil, member) {
				return false
			}
		} else if path := w.members(t).byName[name]; path != nil &&
			!w.decodes(path.Last().Type(), path.Last(), member) {
			return false
		}
	}
	return true
}
