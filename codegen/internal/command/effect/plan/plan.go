// Package plan lists the changes to a sample that try each field of its spec.
package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A Change is two legal specs that differ in one field.
type Change struct {
	From, To server.Value
	// Was and Value are what the field holds in each, or nil.
	Was, Value server.Value
	// WasDefault says that Was is the CRD's default.
	WasDefault bool
	// Switches says that the field may well switch a child off: it is a boolean, a number, an enum, or a list or
	// object that was there.
	Switches bool
}

// A Field is a place in the spec, and the changes that try it.
type Field struct {
	Path    server.Path
	Changes []Change
	// Holder says that it only holds other fields, which are tried by themselves.
	Holder bool
	// Untried, if there are no changes, says why.
	Untried string
}

// The reasons for which a field has no changes.
const (
	NoValue  = "no other legal value was found"
	Embedded = "it lies in a Kubernetes type, which --only can open"
)

// Fields returns every field of a sample's spec. If only has paths, it returns
// those at and below them, and looks into the Kubernetes types on the way.
func Fields(root *server.Schema, sample map[string]any, only []string) []Field {
	apiVersion, _ := sample["apiVersion"].(string)
	kind, _ := sample["kind"].(string)
	p := planner{root: root, maker: example.NewMaker(root, apiVersion, kind), only: only}
	p.maker.Preferred = map[*server.Schema]server.Value{}
	if spec := root.Member("spec"); spec != nil {
		p.prefer(spec, server.Path{{Name: "spec"}})
		sample, _ = root.Stored(sample).(map[string]any)
		p.walk(spec, server.Path{{Name: "spec"}}, sample)
	}
	return p.fields
}

type planner struct {
	root   *server.Schema
	maker  *example.Maker
	only   []string
	fields []Field
}

// prefer has the maker give required fields values that a child can take too.
func (p *planner) prefer(s *server.Schema, path server.Path) {
	if known := knownType(s); known != nil {
		if v := s.Stored(server.Decode([]byte(known.value))); example.Legal(s, v) {
			p.maker.Preferred[s] = v
		}
	} else if values := scalarValues(s, path, nil); len(values) > 0 {
		p.maker.Preferred[s] = values[0]
	}
	for _, name := range s.Names() {
		p.prefer(s.Member(name), path.With(server.Step{Name: name}))
	}
	if inner := s.Inner(); inner != nil && inner != server.Scalars && inner != server.Anything {
		p.prefer(inner, path.With(innerStep(s)))
	}
}

func innerStep(s *server.Schema) server.Step {
	if s.Type == "array" {
		return server.Item
	}
	return server.Step{Name: "effect", Into: server.Map}
}

// IsWithin reports whether a path is another, or lies below it.
func IsWithin(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// scope reports whether a field is to be tried, and whether --only names it or one below it.
func (p *planner) scope(path server.Path) (wanted, onTheWay bool) {
	name := path.String()
	return len(p.only) == 0 || slices.ContainsFunc(p.only, func(only string) bool { return IsWithin(name, only) }),
		slices.ContainsFunc(p.only, func(only string) bool { return IsWithin(only, name) })
}

// walk plans a field and those below it. Its parent is present in the object.
func (p *planner) walk(s *server.Schema, path server.Path, object map[string]any) {
	wanted, onTheWay := p.scope(path)
	if !wanted && !onTheWay {
		return
	}
	current, members := valueAt(object, path), s.Names()
	field := Field{Path: path, Holder: len(members) > 0 || holdsObjects(s)}
	element := s
	for holdsObjects(element) {
		element = element.Inner()
	}
	if known := knownType(element); known != nil && known.picks == "" && !onTheWay {
		field.Holder = path[len(path)-1].Into != server.Object // it is tried whole, under the field's name
	}
	try := func(from map[string]any, v server.Value) map[string]any {
		to := p.with(from, path, v)
		if to == nil || server.Equal(p.root.Stored(to), p.root.Stored(from)) {
			return nil
		}
		was := valueAt(from, path)
		field.Changes = append(field.Changes, Change{
			From: from["spec"], To: to["spec"], Was: was, Value: v, WasDefault: was != nil && s.IsDefault(was),
			Switches: s.Type == "boolean" || s.Type == "integer" || len(s.Enum) > 0 || !isScalar(s) && was != nil,
		})
		return to
	}
	inner := object
	switch {
	case isScalar(s):
		p.tryScalar(s, path, current, func(v server.Value) bool { return try(object, v) != nil })
	case len(members) > 0 && current == nil:
		inner = try(object, p.fresh(s))
	case len(members) == 0:
		if grown := try(object, p.grown(s, path, current)); isEmpty(current) {
			inner = grown
		} else if s.Type == "array" {
			try(object, []any{})
		}
	}
	if current != nil && len(path) > 1 && path[len(path)-1].Into == server.Object {
		try(object, nil)
	}
	if len(field.Changes) == 0 {
		field.Untried = NoValue
	}
	if wanted {
		p.fields = append(p.fields, field)
	}
	if inner == nil {
		inner = object // what lies below may still be made, with its parents
	}

	known := knownType(s)
	if onTheWay {
		known = nil
	}
	for _, name := range members {
		at := path.With(server.Step{Name: name})
		switch {
		case known != nil && !slices.Contains(strings.Fields(known.picks), name):
			p.fields = append(p.fields, Field{Path: at, Untried: Embedded})
		case slices.Contains(switches, name):
			p.walk(s.Member(name), at, inner)
		default:
			p.walk(s.Member(name), at, p.enabled(s, path, inner))
		}
	}
	if holdsObjects(s) {
		step := innerStep(s)
		if entries, _ := valueAt(inner, path).(map[string]any); len(entries) > 0 {
			step.Name = slices.Min(slices.Collect(maps.Keys(entries)))
		}
		p.walk(s.Inner(), path.With(step), inner)
	}
}

// switches are the names of fields without which their siblings may do nothing.
var switches = []string{"enabled", "enable", "create"}

func (p *planner) enabled(s *server.Schema, path server.Path, object map[string]any) map[string]any {
	for _, name := range switches {
		if member := s.Member(name); slices.Contains(s.Names(), name) && member.Type == "boolean" {
			if on := p.with(object, path.With(server.Step{Name: name}), true); on != nil {
				object = on
			}
		}
	}
	return object
}

// tryScalar tries another value, each of a few constants, and the zero.
func (p *planner) tryScalar(s *server.Schema, path server.Path, current server.Value, try func(server.Value) bool) {
	room := 1
	if s.Type == "boolean" || len(s.Enum) > 0 {
		room = 3
	}
	for _, v := range append(scalarValues(s, path, current), p.maker.Distinct(s, 2)...) {
		if room > 0 && (v != int64(0) && v != "" || len(s.Enum) > 0) && try(v) {
			room--
		}
		if s.Type == "boolean" && v == false {
			break
		}
	}
	if len(s.Enum) == 0 && (s.Type == "integer" || s.Type == "number") {
		try(int64(0))
	} else if len(s.Enum) == 0 && s.Type == "string" && current != nil && !p.isRequired(path) {
		try("")
	}
}

func (p *planner) isRequired(path server.Path) bool {
	return p.root.At(path[:len(path)-1]...).Requires(path[len(path)-1].Name)
}

// fresh returns a small value. An item gets a name, without which few are of any use.
func (p *planner) fresh(s *server.Schema) server.Value {
	v := runtime.DeepCopyJSONValue(p.maker.Value(s))
	if fields, ok := v.(map[string]any); ok && fields["name"] == nil && slices.Contains(s.Names(), "name") &&
		knownType(s) == nil && s.Member("name").Type == "string" {
		if fields["name"] = p.maker.Value(s.Member("name")); !example.Legal(s, fields) {
			delete(fields, "name")
		}
	}
	return v
}

// grown returns a list or map with one more item.
func (p *planner) grown(s *server.Schema, path server.Path, current server.Value) server.Value {
	var item server.Value = "effect"
	if inner := s.Inner(); inner != nil && inner != server.Scalars && inner != server.Anything {
		item = p.fresh(inner)
	}
	if s.Type == "array" {
		items, _ := current.([]any)
		return append(slices.Clone(items), item)
	}
	entries, _ := current.(map[string]any)
	grown := map[string]any{}
	maps.Copy(grown, entries)
	key := "effect"
	if name := path[len(path)-1].Name; name == "limits" || name == "requests" {
		key, item = resourceEntry(path, entries)
	}
	grown[key] = item
	return grown
}

// with returns a legal object that has v at the path, or lacks the field if v is nil. It returns nil if there is none.
func (p *planner) with(object map[string]any, path server.Path, v server.Value) map[string]any {
	if valueAt(object, path[:len(path)-1]) != nil {
		if out, _ := put(object, path, v).(map[string]any); example.Legal(p.root, out) {
			return out
		}
	}
	if v == nil {
		return nil
	}
	repaired, legal := p.maker.With(p.root, object, path, v)
	if out, _ := repaired.(map[string]any); legal && example.Legal(p.root, out) {
		return out
	}
	return nil
}

func isScalar(s *server.Schema) bool {
	return s.XIntOrString || s.Type != "" && s.Type != "object" && s.Type != "array"
}

func holdsObjects(s *server.Schema) bool {
	return len(s.Names()) == 0 && s.Inner() != nil && s.Inner() != s &&
		(len(s.Inner().Names()) > 0 || holdsObjects(s.Inner()))
}

func isEmpty(v server.Value) bool {
	items, _ := v.([]any)
	entries, _ := v.(map[string]any)
	return len(items)+len(entries) == 0
}

// valueAt follows a path through the first item of each list.
func valueAt(v server.Value, path server.Path) server.Value {
	for _, step := range path {
		if items, _ := v.([]any); step.Into == server.List && len(items) > 0 {
			v = items[0]
		} else {
			fields, _ := v.(map[string]any)
			v = fields[step.Name]
		}
	}
	return v
}

// put changes a copy of each parent on the path, all of which exist.
func put(parent server.Value, path server.Path, v server.Value) server.Value {
	if len(path) == 0 {
		return v
	}
	v = put(valueAt(parent, path[:1]), path[1:], v)
	if items, ok := parent.([]any); ok {
		return append([]any{v}, items[min(1, len(items)):]...)
	}
	fields, _ := parent.(map[string]any)
	if fields = maps.Clone(fields); v == nil {
		delete(fields, path[0].Name)
	} else if fields != nil {
		fields[path[0].Name] = v
	}
	return fields
}
