package compat

import (
	"reflect"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Demand is a constraint of one schema that the values of another are not proved to meet.
type Demand struct {
	Path server.Path
	// Text finishes the sentence "it must ...".
	Text string
	// Breaking holds legal values of the other schema that do not meet it, if any were found.
	Breaking []server.Value

	// Changed says that it reads a place whose value changes on the way, so nothing
	// was tried. Mentions and Refuses are then for a search of the caller's own.
	Changed  bool
	Mentions server.Mentions
	Refuses  func(server.Value) bool
}

// Demands is the part of Schemas that is about refusals, for a value that goes
// from one schema to another. unchanged reports whether a place of it arrives
// as it was. Unless the whole value does, the schemas of its parts are not compared.
func Demands(from, to *server.Schema, maker *example.Maker, unchanged func(server.Read) bool) []Demand {
	c := &comparison{maker: maker}
	return c.demands(schemaPair{old: from, new: to}, unchanged)
}

func (c *comparison) demands(p schemaPair, unchanged func(server.Read) bool) (all []Demand) {
	whole := unchanged(server.Read{Path: p.path})
	if p.old == nil || p.new == nil || whole && reflect.DeepEqual(p.old.Props, p.new.Props) {
		return nil
	}
	had := constraintsOf(p.old)
	for _, wanted := range constraintsOf(p.new) {
		d := Demand{Path: p.path, Text: wanted.describe()}
		switch {
		case wanted.rule != nil && !wanted.rule.RunsOnCreate(), wanted.keyword == requiredKeyword && !whole:
			continue
		case wanted.tiesPlaces() && !whole &&
			slices.ContainsFunc(wanted.mentions().Reads, func(r server.Read) bool { return !unchanged(r) }):
			d.Changed, d.Mentions, d.Refuses = true, wanted.mentions(), func(v server.Value) bool {
				return p.breaks(wanted, v)
			}
		case slices.ContainsFunc(had, wanted.same) || c.proves(p, wanted):
			continue
		default:
			d.Breaking = c.breaking(p, wanted)
		}
		all = append(all, d)
	}
	if !whole {
		return all
	}
	for _, name := range p.new.Names() {
		all = append(all, c.demands(p.step(server.Step{Name: name}), unchanged)...)
	}
	for _, step := range []server.Step{server.Item, server.Entry} {
		if p.new.At(step) != nil && (step == server.Item) == (p.new.Type == "array") {
			all = append(all, c.demands(p.step(step), unchanged)...)
		}
	}
	return all
}
