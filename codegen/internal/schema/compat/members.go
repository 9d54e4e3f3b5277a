package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// This file is about what the server stores: the members that it discards, and the defaults that it fills in.

func (p schemaPair) last() server.Step { return p.path[len(p.path)-1] }

func (p schemaPair) parentPath() server.Path { return p.path[:len(p.path)-1] }

// added is a member that the old schema discarded.
func (c *comparison) added(p schemaPair) {
	switch {
	case p.last().Into == server.Map:
		c.widened(p.path, "members of any name are now kept")
	case p.new.Default == nil:
		c.widened(p.path, "the field is new")
	default:
		c.show(Change{
			Rule: finding.DefaultChanged, Path: p.path, Meets: c.anyAt(p.parentPath(), always),
			Cause:  "the field is new, and has the default " + shorten(server.JSON(p.new.DefaultValue())),
			Effect: "stored objects gain that value",
			Remedy: "accept that if the default is what the controller did before, or use +nilsafe:fallback",
		}, p.path, server.Absent)
	}
}

// removed is a member that the new schema discards.
func (c *comparison) removed(parent, p schemaPair) {
	change := Change{
		Rule: finding.Pruned, Path: p.path, Meets: c.anyAt(p.path, always),
		Cause: "the field is gone", Effect: "its stored values vanish silently",
		Remedy: "keep it as deprecated, and remove it in a new version",
	}
	for _, name := range parent.new.Names() {
		if _, known := parent.old.Properties[name]; !known &&
			strings.EqualFold(strings.ReplaceAll(name, "_", ""), strings.ReplaceAll(p.last().Name, "_", "")) {
			change.Cause, change.Remedy = "the field is now spelled "+name,
				"keep the old JSON name, or rename it in a new version with +nilsafe:move"
		}
	}
	if p.last().Into == server.Map {
		change.Cause, change.Effect, change.Remedy = "members of any name are no longer kept",
			"their stored values vanish silently", "keep the object open until a new version"
		change.Meets = c.anyAt(parent.path, func(v server.Value) bool {
			object, _ := v.(map[string]any)
			return slices.ContainsFunc(slices.Collect(maps.Keys(object)), func(name string) bool {
				_, named := parent.old.Properties[name]
				return !named && below(parent.new, server.Step{Name: name}) == nil
			})
		})
	}
	if parent.new.AdditionalProperties != nil { // which is false
		change.Rule, change.Effect = finding.Refused, "objects that have it are refused"
	}
	c.show(change, p.path, c.legalValues(p.old)...)
}

// legalValues returns a few values to show a place by.
func (c *comparison) legalValues(s *server.Schema) []server.Value {
	if s == server.Anything || s == server.Scalars {
		return []server.Value{"a"}
	}
	if values, few := example.All(s); few {
		return append([]server.Value{c.maker.Value(s)}, values...)
	}
	return []server.Value{c.maker.Value(s)}
}

// hasNull looks at an object as it was given, since reading it may put a default in the place of a null.
func (c *comparison) hasNull(path server.Path) func(finding.Object) bool {
	return func(object finding.Object) bool {
		return slices.Contains(c.root.old.ValuesAt(object.Given, path), nil) ||
			slices.Contains(c.root.old.ValuesAt(object.Read, path), nil)
	}
}

func (c *comparison) compareNull(p schemaPair) {
	change := Change{
		Path: p.path, Meets: c.hasNull(p.path), Cause: "it is no longer nullable", Remedy: "keep it nullable",
	}
	switch {
	case p.old.Nullable == p.new.Nullable, p.inMetadata:
		return
	case p.new.Nullable && p.old.Default == nil:
		c.widened(p.path, "it is now nullable")
		return
	case p.new.Nullable:
		change.Rule, change.Cause, change.Effect = finding.DefaultChanged, "it is now nullable",
			"null is stored, where it took the default"
		change.Remedy = "accept that if no manifest has null here"
	case !example.Legal(p.old, nil):
		return
	case p.new.Default != nil:
		change.Rule, change.Effect = finding.DefaultChanged, "a stored null reads as the default"
	case p.last().Into == server.List:
		change.Rule, change.Effect = finding.Refused,
			"a list with a null in it is refused (ratcheting spares a stored one while that list is unchanged)"
	default:
		change.Rule, change.Effect = finding.Pruned, "a stored null vanishes silently"
	}
	c.show(change, p.path, nil)
}

func (c *comparison) compareDefault(parent, p schemaPair) {
	before, after := p.old.DefaultValue(), p.new.DefaultValue()
	if before == nil && after == nil || server.Equal(before, after) {
		return
	}
	if before != nil && after != nil &&
		server.Equal(server.Decode(p.old.Default.Raw), server.Decode(p.new.Default.Raw)) {
		return // what differs is below, and is reported there
	}
	// A property's default fills its absence. That of an item or entry replaces a null.
	_, inOld := parent.old.Properties[p.last().Name]
	_, inNew := parent.new.Properties[p.last().Name]
	unset := server.Absent
	if fillsAbsence := p.last().Into == server.Object &&
		(inOld && before != nil || inNew && after != nil); !fillsAbsence {
		// A list whose items have no type keeps a null, nullable or not.
		keepsNull := p.last().Into == server.List && p.old.Create(nil).Errors == nil
		if unset = nil; before == nil && !keepsNull || p.old.Nullable || p.new.Nullable && before == nil {
			return
		}
	} else if before == nil && parent.old.Requires(p.last().Name) {
		return
	}
	change := Change{Rule: finding.DefaultChanged, Path: p.path, Remedy: "keep the old default until a new version"}
	switch was, is := shorten(server.JSON(before)), shorten(server.JSON(after)); {
	case before == nil:
		change.Cause, change.Effect = "it now has the default "+is,
			"stored objects without it read as if they had declared that"
		change.Remedy = "accept that if the default is what the controller did before, or use +nilsafe:fallback"
	case after == nil:
		change.Cause, change.Effect = "the default "+was+" is gone", "the same manifest is stored without it"
	default:
		change.Cause, change.Effect = fmt.Sprintf("the default was %s and is now %s", was, is),
			"the same manifest is stored with another value"
	}
	// The server fills in defaults as it reads, so a value that equals the old one may never have been stored.
	equalsDefault := c.anyAt(p.path, func(v server.Value) bool { return server.Equal(v, before) })
	lacksIt := c.anyAt(parent.path, func(v server.Value) bool {
		return v != nil && parent.old.ValuesAt(v, server.Path{p.last()}) == nil
	})
	change.Meets = func(object finding.Object) bool {
		return before != nil && equalsDefault(object) || unset != nil && lacksIt(object) ||
			unset == nil && c.hasNull(p.path)(object)
	}
	c.show(change, p.path, unset)
}
