package convplan

import (
	"cmp"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nilsafe/nilsafe/codegen/internal/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
	"github.com/nilsafe/nilsafe/codegen/internal/server"
)

// Allows reports whether +nilsafe:allow accepts a rule's findings on a field:
// above the field, its struct or the package.
func Allows(pkg *model.Package, f *model.Field, rule *finding.Rule) bool {
	return f.Allows(rule) || f.Owner.Decl != nil && allows(f.Owner.Decl.Markers.Ours, rule) || allows(pkg.Markers.Ours, rule)
}

func allows(markers marker.Set, rule *finding.Rule) bool {
	for rules := range marker.All[marker.Allow](markers) {
		if slices.Contains(rules, rule) {
			return true
		}
	}
	return false
}

// compareDefaults warns of paired fields that read as different values when they are unset.
func (pl *planner) compareDefaults(k *Kind) {
	for _, p := range k.Fields {
		old, hub := p.Fields[Spoke], p.Fields[Hub]
		if old.Unset() == nil && hub.Unset() == nil || Allows(pl.Packages[Spoke], old, finding.DefaultDiffers) || Allows(pl.Packages[Hub], hub, finding.DefaultDiffers) {
			continue
		}
		var values [2]any
		texts := [2]string{"nothing", "nothing"}
		for side, f := range p.Fields {
			if v := f.Unset(); v != nil {
				_ = kjson.Unmarshal([]byte(server.JSON(v.Data)), &values[side]) // it is JSON
				texts[side] = v.String()
			}
		}
		if converted, known := p.toHub(values[Spoke]); known && !sameOrZero(converted, values[Hub]) {
			pl.api.Diags.Addf(finding.DefaultDiffers.Severity, old.Pos(), "%s: unset, it reads as %s here and as %s in the hub, so an object changes meaning with its version; "+
				"give both the same default or fallback [%s]", cmp.Or(old.Path, old.JSON), texts[Spoke], texts[Hub], finding.DefaultDiffers)
		}
	}
}

// sameOrZero takes no value for the same as a zero, as a getter does.
func sameOrZero(a, b any) bool {
	isZero := func(v any) bool {
		return slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, server.JSON(v))
	}
	return server.JSON(a) == server.JSON(b) || (a == nil || b == nil) && isZero(a) && isZero(b)
}

// toHub converts a JSON value, if that can be done without running the user's code.
func (s *Step) toHub(v any) (out any, known bool) {
	items, isList := v.([]any)
	members, isObject := v.(map[string]any)
	switch {
	case s.callsUser():
		return nil, false
	case v == nil || s.Op == Copy || s.Op == Cast:
		return v, true
	case s.Op == Values:
		if v, ok := s.Convert(Spoke, v); ok {
			return v, true
		}
		return nil, true
	case s.Op == First && s.List == Hub:
		item, known := s.Elem.toHub(v)
		return []any{item}, known
	case s.Op == First && len(items) > 0:
		return s.Elem.toHub(items[0])
	case s.Op == Each && isList:
		items = slices.Clone(items)
		for i := range items {
			if items[i], known = s.Elem.toHub(items[i]); !known {
				return nil, false
			}
		}
		return items, true
	case isObject && (s.Op == Each || s.Op == Object):
		converted := map[string]any{}
		for name, member := range members {
			step, target := s.member(name)
			if step == nil {
				return nil, false
			}
			if converted[target], known = step.toHub(member); !known {
				return nil, false
			}
		}
		return converted, true
	}
	return nil, false
}

// member returns the step for a member of a map or struct, and its name in the
// hub. It returns nil for one that leaves its struct.
func (s *Step) member(name string) (*Step, string) {
	if s.Op == Each {
		return s.Elem, name
	}
	for _, l := range s.Pair.Links {
		if JSONPath(l.Paths[Spoke]) == name && len(jsonNames(l.Paths[Hub])) == 1 {
			return l.Step, JSONPath(l.Paths[Hub])
		}
	}
	return nil, ""
}
