package compat

import (
	"fmt"
	"maps"
	"math"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// proves reports whether every value that is legal under the old schema meets a constraint of the new.
func (c *comparison) proves(p schemaPair, wanted *constraint) bool {
	if values, few := example.All(p.old); few {
		return !slices.ContainsFunc(values, func(v server.Value) bool { return p.breaks(wanted, v) })
	}
	if wanted.rule != nil {
		return wanted.rule.FollowsFrom(slices.Concat(p.old.Rules(), boundsAsRules(p.old)), p.neverSet) ||
			c.holdsInEveryCase(p, wanted)
	}
	k := wanted.keyword
	switch {
	case example.Legal(p.old, nil) && p.breaks(wanted, nil):
		return false
	case k.about != "" && !p.old.Admits(k.about):
		return true
	case k == requiredKeyword && p.new.Properties[wanted.props.Required[0]].Default != nil:
		return true // a change of the default is a finding of its own
	}
	return k.follows(p.old, example.LimitsOf(p.old.Props), example.LimitsOf(wanted.props), wanted.props) ||
		(k == logicKeyword || k == requiredKeyword) && c.holdsInEveryCase(p, wanted)
}

// boundsAsRules spells a place's own bounds in CEL, so that a rule can follow from them.
func boundsAsRules(s *server.Schema) []*server.Rule {
	var spelled server.Props
	add := func(subject string, low, high float64) {
		for operator, bound := range map[string]float64{">=": low, "<=": high} {
			if math.Abs(bound) < 1<<53 {
				rule := fmt.Sprintf("%s %s %d", subject, operator, int64(bound))
				spelled.XValidations = append(spelled.XValidations, apiextensionsv1.ValidationRule{Rule: rule})
			}
		}
	}
	l := example.LimitsOf(s.Props)
	size, sized := map[string]example.Range{"array": l.Items, "string": {Min: l.Text.Min, Max: l.Text.Max}}[s.Type]
	if sized && s.Format == "" {
		add("size(self)", float64(size.Min), float64(size.Max))
	} else if s.Type == "integer" || s.Type == "number" {
		add("self", math.Floor(l.Low.Value), math.Ceil(l.High.Value))
	}
	return server.Must(&spelled).Rules()
}

// breaks reports whether the new schema, having read a value, finds it to break a constraint.
func (p schemaPair) breaks(wanted *constraint, v server.Value) bool {
	return wanted.refuses(p.new.Stored(v))
}

// isNew reports whether no value of the old schema has anything at this path below the place.
func (p schemaPair) isNew(path server.Path) bool {
	s := p.old
	for _, step := range path {
		if s = below(s, step); s == nil {
			return true
		}
	}
	return false
}

// neverSet is isNew for a path that no new default fills either.
func (p schemaPair) neverSet(path server.Path) bool {
	for depth := range len(path) {
		if s := p.new.At(path[:depth+1]...); s != nil && s.Default != nil && p.isNew(path[:depth+1]) {
			return false
		}
	}
	return p.isNew(path)
}

// maxCases is the most combinations that holdsInEveryCase tries.
const maxCases = 4096

// variable is a place that a constraint reads, and each thing that it can find there.
type variable struct {
	path   server.Path
	values []server.Value
	exact  bool // they are all its values, and not one for "set"
}

// holdsInEveryCase tries all combinations, if the constraint only asks which
// places are set and reads places with few values. It passes over those that the
// old schema's constraints on the same places refuse.
func (c *comparison) holdsInEveryCase(p schemaPair, wanted *constraint) bool {
	variables, finite := c.variables(p, wanted.mentions().Reads)
	if !finite || p.old.Type != "object" {
		return false
	}
	given := slices.DeleteFunc(constraintsOf(p.old), func(have *constraint) bool {
		return !have.tiesPlaces() || slices.ContainsFunc(have.mentions().Reads, func(read server.Read) bool {
			v := variables[read.Path.String()]
			return v == nil || !v.exact && !read.Presence
		})
	})
	// Sorted, each place follows its parent.
	names, root, cases := slices.Sorted(maps.Keys(variables)), map[string]any{}, 0
	var holds func(next int) bool
	holds = func(next int) bool {
		if next == len(names) {
			cases++
			return cases <= maxCases && (!p.breaks(wanted, root) ||
				slices.ContainsFunc(given, func(have *constraint) bool { return have.refuses(p.old.Stored(root)) }))
		}
		v := variables[names[next]]
		parent, name := objectAt(root, v.path[:len(v.path)-1]), v.path[len(v.path)-1].Name
		if parent == nil {
			return holds(next + 1)
		}
		defer delete(parent, name)
		for _, value := range v.values {
			if delete(parent, name); value != server.Absent {
				parent[name] = runtime.DeepCopyJSONValue(value)
			}
			if !holds(next + 1) {
				return false
			}
		}
		return true
	}
	return holds(0)
}

func objectAt(object map[string]any, path server.Path) map[string]any {
	for _, step := range path {
		object, _ = object[step.Name].(map[string]any)
	}
	return object
}

func (c *comparison) variables(p schemaPair, reads []server.Read) (all map[string]*variable, finite bool) {
	all = map[string]*variable{}
	for _, read := range reads {
		if len(read.Path) == 0 {
			return nil, false
		}
		for depth, parent := 1, p.old; depth <= len(read.Path) && !p.isNew(read.Path[:depth]); depth++ {
			path, step := read.Path[:depth], read.Path[depth-1]
			s, v := below(parent, step), &variable{path: path, exact: depth == len(read.Path) && !read.Presence}
			switch {
			case step.Into != server.Object, depth < len(read.Path) && (s.Type != "object" || len(s.Enum) > 0):
				return nil, false
			case v.exact:
				if v.values, finite = example.All(s); !finite {
					return nil, false
				}
			case s.Nullable:
				v.values = []server.Value{c.maker.Value(s), nil}
			default:
				v.values = []server.Value{c.maker.Value(s)}
			}
			if !parent.Requires(step.Name) || s.Default != nil {
				v.values = append(v.values, server.Absent)
			}
			if parent = s; all[path.String()] == nil || v.exact {
				all[path.String()] = v
			}
		}
	}
	return all, true
}
