// Package compat compares two schemas: which values of the one the other prunes, refuses or defaults otherwise.
package compat

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Change is what a new schema does to the objects of an old one, at one place.
type Change struct {
	Rule *finding.Rule
	// Suspected is the rule that an unproven change would have, given a witness.
	Suspected *finding.Rule
	Path      server.Path
	// Cause says what changed, Effect what that does to an object, and Remedy what to do.
	Cause, Effect, Remedy string
	Witness               map[string]any
	// Meets reports whether it concerns an object.
	Meets func(object finding.Object) bool
}

// Schemas compares two schemas of one version of a kind. An error means that
// the server would refuse the new one.
//
// An object that is legal under the old schema is safe under the new one if
// nothing of it is pruned, the same defaults are filled in, and each place meets
// each new constraint. So the two are walked together, and each difference is
// proved harmless, shown by a witness, or reported as unproven.
func Schemas(old, updated *server.Schema, apiVersion, kind string) ([]Change, error) {
	c := &comparison{root: schemaPair{old: old, new: updated}, maker: example.NewMaker(old, apiVersion, kind)}
	c.compare(c.root)
	return c.changes, c.err
}

type comparison struct {
	root    schemaPair
	maker   *example.Maker
	changes []Change
	err     error
}

// schemaPair is one path in both schemas.
type schemaPair struct {
	path     server.Path
	old, new *server.Schema
	// inMetadata says that the server knows the types here, whatever the schemas say.
	inMetadata bool
}

// resourceMembers are what the server keeps in a resource whether or not its schema has them.
var resourceMembers = map[string]*server.Schema{
	"apiVersion": server.Must(&server.Props{Type: "string"}),
	"kind":       server.Must(&server.Props{Type: "string"}),
	"metadata":   server.Must(&server.Props{Type: "object", XPreserveUnknownFields: new(true)}),
}

// below returns what the server holds a part of a value to, or nil if it discards that part.
func below(s *server.Schema, step server.Step) *server.Schema {
	_, named := s.Properties[step.Name]
	switch {
	case step.Into == server.List && s.Items == nil && !s.KeepsUnknown:
		return server.Scalars
	case step.Into == server.Object && !named && s.Resource && resourceMembers[step.Name] != nil:
		return resourceMembers[step.Name]
	case s.At(step) == nil && s.KeepsUnknown:
		return server.Anything
	}
	return s.At(step)
}

// unnamed returns the schema of the members that are no property, or nil if the server discards them.
func unnamed(s *server.Schema) *server.Schema { return below(s, server.Entry) }

func (p schemaPair) step(step server.Step) schemaPair {
	return schemaPair{
		p.path.With(step), below(p.old, step), below(p.new, step), p.inMetadata ||
			p.old.Resource && step.Name == "metadata",
	}
}

// compare returns the paths at or below p, starting at p, whose type CEL now sees otherwise.
func (c *comparison) compare(p schemaPair) (retyped []server.Path) {
	if p.old == p.new {
		return nil
	}
	if !reflect.DeepEqual(celView(p.old), celView(p.new)) {
		retyped = append(retyped, server.Path{})
	}
	before := len(c.changes)
	if !c.compareType(p) {
		return nil
	}
	for _, step := range c.parts(p) {
		for _, path := range c.compare(p.step(step)) {
			retyped = append(retyped, server.Path{step}.With(path...))
		}
	}
	// Where a part is broken anyway, it would only break the rules above it too.
	if slices.ContainsFunc(c.changes[before:], func(change Change) bool { return change.Witness != nil }) {
		retyped = nil
	}
	c.compareConstraints(p, retyped)
	c.compareMerging(p)
	return retyped
}

// celView returns the keywords that decide a value's type in CEL, and what makes two equal.
func celView(s *server.Schema) server.Props {
	view := server.Props{
		Type: s.Type, XIntOrString: s.XIntOrString, XListMapKeys: s.XListMapKeys, XListType: new(listType(s.Props)),
		XPreserveUnknownFields: &s.KeepsUnknown,
	}
	if slices.Contains([]string{"byte", "date", "date-time", "duration"}, s.Format) {
		view.Format = s.Format
	}
	return view
}

// parts reports what happens to a value's members and items as such, and
// returns the steps to those that both schemas keep.
func (c *comparison) parts(p schemaPair) (kept []server.Step) {
	var steps []server.Step
	if p.old.Admits("array") && p.new.Admits("array") && (p.old.Items != nil || p.new.Items != nil) {
		steps = append(steps, server.Item)
	}
	if p.old.Admits("object") && p.new.Admits("object") {
		names := slices.Concat(p.old.Names(), p.new.Names())
		if p.old.Resource != p.new.Resource {
			names = slices.AppendSeq(names, maps.Keys(resourceMembers))
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			steps = append(steps, server.Step{Name: name})
		}
		steps = append(steps, server.Step{Name: unusedName(names), Into: server.Map})
	}
	for _, step := range steps {
		switch part := p.step(step); {
		case part.old == nil && part.new == nil:
		case part.old == nil:
			c.added(part)
		case part.new == nil:
			c.removed(p, part)
		default:
			c.compareNull(part)
			c.compareDefault(p, part)
			kept = append(kept, step)
		}
	}
	return kept
}

// unusedName returns a member's name that neither schema has.
func unusedName(names []string) string {
	name := server.Entry.Name
	for slices.Contains(names, name) {
		name += "x"
	}
	return name
}

// maxWitnesses is how many values of one place are tried in a whole object.
const maxWitnesses = 8

// show records a change with the first of these values that makes a witness. If
// none does, the change is unproven, unless no legal object has that place.
func (c *comparison) show(change Change, at server.Path, values ...server.Value) {
	for _, v := range values[:min(len(values), maxWitnesses)] {
		if object, legal := c.maker.Object(at, v); legal && c.confirms(change.Rule, object) {
			change.Witness = object
			break
		}
	}
	if change.Witness == nil {
		if !mayReach(c.root.old, at, len(values) == 1 && values[0] == server.Absent) {
			return
		}
		change.Rule, change.Suspected = finding.Unproven, change.Rule
	}
	c.changes = append(c.changes, change)
}

// confirms has the server judge a whole object under both schemas.
func (c *comparison) confirms(rule *finding.Rule, object map[string]any) bool {
	before, after := c.root.old.Create(object), c.root.new.Create(object)
	switch {
	case before.Pruned || before.Errors != nil:
		return false
	case rule == finding.Pruned:
		return after.Pruned
	case rule == finding.Refused:
		return after.Errors != nil
	}
	return !server.Equal(before.Stored, after.Stored)
}

// anyAt returns a Meets for the objects in which a value at the path passes a test.
func (c *comparison) anyAt(path server.Path, test func(server.Value) bool) func(finding.Object) bool {
	return func(object finding.Object) bool {
		return slices.ContainsFunc(c.root.old.ValuesAt(object.Read, path), test)
	}
}

func always(server.Value) bool { return true }

func (c *comparison) widened(path server.Path, cause string) {
	c.changes = append(c.changes, Change{
		Rule: finding.Widened, Path: path, Cause: cause, Effect: "old clients will meet values that they do not know",
	})
}

func (c *comparison) compareMerging(p schemaPair) {
	merging := func(s *server.Schema) string {
		if len(s.XListMapKeys) > 0 {
			return "by " + strings.Join(slices.Sorted(slices.Values(s.XListMapKeys)), " and ")
		}
		how := *cmp.Or(s.XMapType, new("granular"))
		if s.Type == "array" {
			how = listType(s.Props)
		}
		return map[string]string{"atomic": "as a whole", "set": "as a set", "granular": "member by member"}[how]
	}
	if before, after := merging(p.old), merging(p.new); p.old.Type == p.new.Type && before != after {
		c.changes = append(c.changes, Change{
			Rule: finding.MergeChanged, Path: p.path, Meets: c.anyAt(p.path, always),
			Cause:  "server-side apply merged it " + before + " and now merges it " + after,
			Effect: "field managers may conflict, or remove one another's values",
			Remedy: "keep the old list or map type until the next version",
		})
	}
}

// Message says what changed, what that does, and what to do.
func (c Change) Message() string {
	if c.Rule == finding.Unproven {
		return c.Cause + ", and neither an object that this harms nor a proof that there is none was found; " +
			"judge it, by your --objects if you can, and accept it with --allow"
	}
	return strings.TrimSuffix(c.Cause+", so "+c.Effect+"; "+c.Remedy, "; ")
}
