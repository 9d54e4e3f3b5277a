package compat

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// This file is about what the server refuses.

// compareType reports whether there is more to say of a place than that its type changed.
func (c *comparison) compareType(p schemaPair) (goOn bool) {
	if p.inMetadata || p.old.Type == p.new.Type && p.old.XIntOrString == p.new.XIntOrString {
		return true
	}
	before := len(c.changes)
	for _, wanted := range constraintsOf(p.new) {
		if wanted.keyword == typeKeyword {
			c.demand(p, wanted)
			break
		}
	}
	if len(c.changes) == before {
		return true
	}
	if p.old == server.Anything {
		// Every keyword below is new as well, so this one change stands for them all.
		c.changes[before].Meets = c.anyAt(p.path, func(v server.Value) bool {
			verdict := p.new.Create(v)
			return verdict.Errors != nil || !server.Equal(v, verdict.Stored)
		})
		return false
	}
	return slices.ContainsFunc(jsonTypes, func(t string) bool { return p.old.Admits(t) && p.new.Admits(t) })
}

// compareConstraints holds the old values to each new constraint, and to each
// old rule that reads a retyped path.
func (c *comparison) compareConstraints(p schemaPair, retyped []server.Path) {
	if len(retyped) == 0 && reflect.DeepEqual(ownKeywords(p.old), ownKeywords(p.new)) {
		return
	}
	before, had, wanted := len(c.changes), constraintsOf(p.old), constraintsOf(p.new)
	for _, demand := range wanted {
		switch rule := demand.rule; {
		case demand.keyword == typeKeyword:
		case rule != nil && slices.ContainsFunc(retyped, rule.Touches):
			c.demandRetyped(p, demand)
		case !slices.ContainsFunc(had, demand.same):
			c.demand(p, demand)
		}
	}
	if len(c.changes) > before || p.inMetadata {
		return
	}
	reverse := schemaPair{path: p.path, old: p.new, new: p.old}
	for _, gone := range had {
		if !slices.ContainsFunc(wanted, gone.same) && (gone.tiesPlaces() || !c.proves(reverse, gone)) {
			cause := "it no longer has to " + gone.describe()
			if gone.props != nil && len(gone.props.Enum) > 0 && len(p.new.Enum) > 0 {
				cause = "its enum has new values"
			}
			c.widened(gone.at(p.path), cause)
		}
	}
}

// ownKeywords returns a schema without its parts and its prose.
func ownKeywords(s *server.Schema) server.Props {
	own := *s.Props
	own.Properties, own.Items, own.AdditionalProperties, own.Description = nil, nil, nil, ""
	return own
}

// at returns the path that a finding on the constraint names.
func (c *constraint) at(path server.Path) server.Path {
	if c.keyword == requiredKeyword {
		return path.With(server.Step{Name: c.props.Required[0]})
	}
	return path
}

// demand reports a new constraint, unless the old values are proved to meet it.
func (c *comparison) demand(p schemaPair, wanted *constraint) {
	if wanted.rule != nil && !c.compiles(p, wanted.rule) {
		return
	}
	if rule := wanted.rule; rule != nil && rule.Transition {
		onlyNewFields := !slices.ContainsFunc(rule.Reads, func(read server.Read) bool { return !p.isNew(read.Path) })
		if rule.FollowsFrom(p.old.Rules(), p.neverSet) {
			return
		}
		if !c.freezes(p, wanted) && !onlyNewFields {
			c.changes = append(c.changes, Change{
				Rule: finding.UpdateRefused, Path: p.path, Meets: c.anyAt(p.path, always),
				Cause: "an update must now " + wanted.describe(), Effect: "updates that passed may be refused",
				Remedy: "check that no controller or manifest makes such a change",
			})
		}
		if !rule.RunsOnCreate() {
			return
		}
	}
	proved := c.proves(p, wanted)
	// The server rounds a bound before it compares an integer with it, so numbers near one are always tried.
	if proved && (wanted.keyword == nil || wanted.keyword.about != "integer") {
		return
	}
	if breaking := c.breaking(p, wanted); len(breaking) > 0 || !proved {
		c.refuse(p, wanted, "it must now "+wanted.describe(), breaking)
	}
}

// freezes reports a transition rule that a stored value breaks even where an update leaves it as it is.
func (c *comparison) freezes(p schemaPair, wanted *constraint) bool {
	stuck := func(v server.Value) bool {
		stored := p.new.Stored(v)
		return stored != nil && wanted.rule.Check(stored, stored) != nil
	}
	const tries = 200 // most such rules compare a value with itself, and nothing is found
	v, found := c.maker.Search(p.old, example.Query{Mentions: wanted.mentions(), Test: stuck, Tries: tries})
	if !found {
		return false
	}
	object, legal := c.maker.Object(p.path, v)
	if !legal || c.root.old.Update(object, object).Errors != nil || c.root.new.Update(object, object).Errors == nil {
		return false
	}
	c.changes = append(c.changes, Change{
		Rule: finding.Refused, Path: p.path, Witness: object, Meets: c.anyAt(p.path, stuck),
		Cause: "an update must now " + wanted.describe(), Effect: "stored objects are refused" + onEveryWrite,
		Remedy: "have the rule pass for an unchanged value, and test optional fields with has()",
	})
	return true
}

// demandRetyped is demand for a rule whose text proves nothing, since what it reads has changed its type.
func (c *comparison) demandRetyped(p schemaPair, wanted *constraint) {
	if !c.compiles(p, wanted.rule) {
		return
	}
	if !slices.ContainsFunc(p.old.Rules(), wanted.rule.Same) && wanted.rule.Transition {
		c.demand(p, wanted)
		return
	}
	if values, few := example.All(p.old); !few ||
		slices.ContainsFunc(values, func(v server.Value) bool { return p.breaks(wanted, v) }) {
		c.refuse(p, wanted, "it must "+wanted.describe()+", which now reads a value of another type",
			c.breaking(p, wanted))
	}
}

func (c *comparison) compiles(p schemaPair, rule *server.Rule) bool {
	for _, err := range rule.Check(c.maker.Value(p.new), nil) {
		if server.FailsToCompile(err) {
			c.err = fmt.Errorf("%s: %s", cmp.Or(p.path.String(), "the root"), server.Reason(err))
			return false
		}
	}
	return true
}

// breaking returns values that are legal under the old schema and break a new constraint.
func (c *comparison) breaking(p schemaPair, wanted *constraint) []server.Value {
	breaks := func(v server.Value) bool { return p.breaks(wanted, v) }
	var values []server.Value
	switch all, few := example.All(p.old); {
	case few:
		values = all
	case wanted.keyword == requiredKeyword:
		v, _ := c.maker.With(p.old, nil, wanted.at(nil), server.Absent)
		values = append(values, v)
	case wanted.tiesPlaces():
		v, _ := c.maker.Search(p.old, example.Query{Mentions: wanted.mentions(), Test: breaks})
		values = append(values, v)
		if p.old.Nullable {
			values = append(values, nil)
		}
	default:
		values = slices.Clone(c.maker.Candidates(p.old, wanted.mentions()))
	}
	return slices.DeleteFunc(values, func(v server.Value) bool { return !breaks(v) || !example.Legal(p.old, v) })
}

func (c *comparison) refuse(p schemaPair, wanted *constraint, cause string, breaking []server.Value) {
	change := Change{
		Rule: finding.Refused, Path: wanted.at(p.path), Cause: cause,
		Meets:  c.anyAt(p.path, func(v server.Value) bool { return p.breaks(wanted, v) }),
		Effect: "objects that were legal are refused",
		Remedy: "keep the old constraint until a new version, or migrate the objects first",
	}
	if wanted.keyword == requiredKeyword {
		change.Remedy = "keep it optional, or set it in every object first"
	}
	next := len(c.changes)
	if c.show(change, p.path, breaking...); len(c.changes) > next && c.changes[next].Witness != nil {
		c.changes[next].Effect += c.ratcheting(p, wanted, c.changes[next].Witness)
	}
}

const onEveryWrite = " on every write, even one that only removes a finalizer (no ratcheting)"

// ratcheting says what the server does with an update that leaves the place as it is.
func (c *comparison) ratcheting(p schemaPair, wanted *constraint, witness map[string]any) string {
	stored := c.root.old.ValuesAt(witness, p.path)[0]
	update := stored
	if len(p.path) == 0 { // even a new label changes the root
		labelled := maps.Clone(witness)
		labelled["metadata"] = map[string]any{
			"name": objectAt(witness, server.Path{{Name: "metadata"}})["name"], "labels": map[string]any{"a": "b"},
		}
		update = labelled
	}
	if wanted.keyword == replicasKeyword || stored != nil && p.new.Update(stored, update).Errors != nil {
		return onEveryWrite
	}
	if _, isFraction := stored.(float64); wanted.keyword == typeKeyword && (!isFraction || !p.new.Admits("integer")) {
		return " (a stored one takes plain updates while that value is unchanged, but every server-side apply fails)"
	}
	spared, unit := "that value", p.new
	if i := slices.IndexFunc(p.path, func(step server.Step) bool { return step.Into == server.List }); i >= 0 {
		spared, unit = "the list around it", c.root.new.At(p.path[:i]...)
	} else if _, isObject := stored.(map[string]any); isObject {
		spared = "the whole enclosing object"
	}
	if hasFreeForm(unit) {
		spared += " holds no free-form member and"
	}
	return " (ratcheting spares a stored one while " + spared + " is unchanged)"
}

// hasFreeForm reports whether a value may hold members that its schema does not name. The server cannot pair
// those with their old values, and so takes them for changed.
func hasFreeForm(s *server.Schema) bool {
	return s != nil && (s.KeepsUnknown || hasFreeForm(s.Inner()) ||
		slices.ContainsFunc(s.Names(), func(name string) bool { return hasFreeForm(s.Member(name)) }))
}
