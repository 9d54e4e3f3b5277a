// Package convplan works out which field of an old version becomes which field
// of the hub, and refuses any pairing that could lose a value unnoticed.
package convplan

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
)

// Side is one of the two versions.
type Side int

// The sides, which index everything that comes in twos.
const (
	Spoke Side = iota
	Hub
)

// Other returns the opposite side.
func (s Side) Other() Side { return 1 - s }

// Suffix ends the name of a function that converts from this side.
func (s Side) Suffix() string { return [...]string{"ToHub", "FromHub"}[s] }

// Plan is the conversion between one package and its hub.
type Plan struct {
	Packages [2]*model.Package
	Kinds    []Kind
	Pairs    []*Pair
	// Hints holds what the stash must know about fields, by "Type.Field".
	Hints [2]map[string]Hint
}

// Kind is a kind that both versions have.
type Kind struct {
	Kinds [2]*model.Kind
	Pair  *Pair
}

// Hint is the generator's side of convert.Field.
type Hint struct {
	Keys         []string
	Set, Implied bool
}

// Pair is a struct of each version.
type Pair struct {
	Types [2]types.Type
	Links []*Link
	After []string // hooks, without their suffix

	unlinked [2][]model.Path // the fields of each side that the stash must hold
}

// Link is a field of each version. Its paths start at its Pair.
type Link struct {
	Paths [2]model.Path
	*Step
}

// Op is the way in which a value is converted.
type Op int

// The ways. None speaks of pointers, which either side may or may not have.
const (
	Copy   Op = iota // the types are the same
	Cast             // they differ in name only
	Object           // by Pair
	Each             // a list or map, by Elem
	Via              // by the user's functions
)

// Step converts one value.
type Step struct {
	Op   Op
	Pair *Pair
	Elem *Step
	Via  string // without its suffix
}

// reaches reports whether the step or one inside it has a pair that passes the
// test or, if via is set, is a Via.
func (s *Step) reaches(test func(*Pair) bool, via bool, seen map[*Pair]bool) bool {
	for s.Op == Each {
		s = s.Elem
	}
	if s.Op != Object {
		return via && s.Op == Via
	}
	if seen[s.Pair] {
		return false
	}
	seen[s.Pair] = true
	return test(s.Pair) || slices.ContainsFunc(s.Pair.Links, func(l *Link) bool { return l.reaches(test, via, seen) })
}

// CanFail reports whether the conversion calls a function of the user's.
func (p *Pair) CanFail() bool {
	return (&Step{Op: Object, Pair: p}).reaches(func(p *Pair) bool { return len(p.After) > 0 }, true, map[*Pair]bool{})
}

// Emptied returns the lists and maps of one side that conversion may leave
// empty, though their omitempty then drops what the other side declared.
func (p *Pair) Emptied(side Side) []model.Path {
	dropsEmpty := func(path model.Path) bool {
		f := path.Last()
		return f.OmitEmpty && (model.IsSlice(f.Type()) || model.IsMap(f.Type()))
	}
	hooked := len(p.After) > 0
	var paths []model.Path
	for _, link := range p.Links {
		if hooked || link.Op == Via || !dropsEmpty(link.Paths[side.Other()]) {
			paths = append(paths, link.Paths[side])
		}
	}
	if hooked {
		paths = append(paths, p.unlinked[side]...)
	}
	return slices.DeleteFunc(paths, func(path model.Path) bool { return !dropsEmpty(path) })
}

// maxVersion keeps an annotation key of the stash within 63 bytes.
const maxVersion = 32

type planner struct {
	*Plan
	api   *model.API
	pairs map[pairKey]*Pair
	used  map[token.Pos]bool // markers that took effect
}

// New plans the conversion of a package. It returns nil for one without a hub.
// Faults go to the API's diagnostics.
func New(api *model.API, spoke *model.Package) *Plan {
	pl := &planner{api: api, pairs: map[pairKey]*Pair{}, used: map[token.Pos]bool{}}
	if hub := spoke.Hub; hub != nil {
		pl.Plan = &Plan{Packages: [2]*model.Package{spoke, hub}, Hints: [2]map[string]Hint{{}, {}}}
		if !pl.checkHub(spoke, hub) {
			return nil
		}
		for _, kind := range spoke.Kinds {
			other := hub.Kind(kind.Name())
			if other == nil {
				api.Diags.Notef(kind.Pos(), "the hub has no kind %s, so it gets no conversion", kind.Name())
				continue
			}
			pair := pl.pair([2]types.Type{kind.Type(), other.Type()}, taken{}, "")
			pl.Kinds = append(pl.Kinds, Kind{[2]*model.Kind{kind, other}, pair})
		}
		if len(pl.Kinds) == 0 {
			api.Diags.Errorf(spoke.HubPos, "the hub has none of this package's kinds; name the newest version of the same API")
		}
		pl.hintLists()
	}
	pl.reportUnused(spoke)
	return pl.Plan
}

func (pl *planner) checkHub(spoke, hub *model.Package) bool {
	fault := ""
	switch {
	case hub.Hub != nil:
		fault = "it has a hub of its own; every old version must name the same, newest one"
	case hub.Group != spoke.Group:
		fault = "it is in another API group"
	case hub.Version == spoke.Version:
		fault = "it is the same API version; set +versionName"
	case max(len(hub.Version), len(spoke.Version)) > maxVersion:
		fault = "a version's name may have at most 32 characters"
	case hub.Imports[spoke.PkgPath] != nil:
		fault = "it imports this package, which must import it; remove that import"
	default:
		return true
	}
	pl.api.Diags.Errorf(spoke.HubPos, "%s cannot be the hub: %s", hub.PkgPath, fault)
	return false
}

// reportUnused refuses conversion markers that did nothing: whoever wrote one
// believes that a value is carried over.
func (pl *planner) reportUnused(spoke *model.Package) {
	if len(spoke.Kinds) == 0 {
		return // its types may be converted as parts of another package's kinds
	}
	why := "its type is not converted as a whole to a type of the hub"
	if spoke.Hub == nil {
		why = "the package has no +nilsafe:hub; conversion markers belong in the old version"
	}
	report := func(pos token.Pos, name string) {
		if !pl.used[pos] && (spoke.Hub == nil || !pl.api.Diags.Failed()) {
			pl.api.Diags.Errorf(pos, "+nilsafe:%s has no effect: %s", name, why)
		}
	}
	for _, d := range spoke.Decls {
		for _, pos := range marker.All[marker.Move](d.Markers.Ours) {
			report(pos, "move")
		}
		for _, pos := range marker.All[marker.After](d.Markers.Ours) {
			report(pos, "after")
		}
		if s := pl.api.Struct(d.Type()); s != nil && spoke.Hub == nil {
			for _, f := range s.Fields {
				if f.Stashed() && s.Decl == d {
					report(f.Pos(), "stash")
				}
			}
		}
	}
}

// hint changes what is recorded for the last field of a path that starts at t.
func (pl *planner) hint(side Side, t types.Type, path model.Path, change func(*Hint)) {
	if len(path) > 1 {
		t = model.Deref(path[len(path)-2].Type())
	}
	if d := pl.api.Decl(t); d != nil {
		key := d.Name() + "." + path.Last().Name()
		h := pl.Hints[side][key]
		change(&h)
		pl.Hints[side][key] = h
	}
}

func keysOf(f *model.Field) []string {
	if f.Schema != nil && len(f.Schema.XListMapKeys) > 0 {
		return f.Schema.XListMapKeys
	}
	var keys []string
	for key := range marker.All[marker.Key](f.Markers.Ours) {
		keys = append(keys, key...)
	}
	return keys
}

// hintLists records how the items of each list are told apart.
func (pl *planner) hintLists() {
	for _, pair := range pl.Pairs {
		for _, link := range pair.Links {
			if link.Op == Each && model.IsSlice(model.Deref(link.Paths[Spoke].Last().Type())) {
				pl.hintLinkedList(pair, link)
			}
		}
		for side := range Side(2) {
			for _, path := range pair.unlinked[side] {
				pl.hintStashed(side, pair.Types[side], path, map[*model.Field]bool{})
			}
		}
	}
}

// hintLinkedList lets a key that either version declares serve both.
func (pl *planner) hintLinkedList(pair *Pair, link *Link) {
	if link.Elem.Op != Object {
		return
	}
	var keys [2][]string
	for side := range Side(2) {
		if len(keys[side]) > 0 {
			break
		}
		for _, key := range keysOf(link.Paths[side].Last()) {
			// A key that only one version has cannot find an item in the other.
			for _, l := range link.Elem.Pair.Links {
				names := [2][]string{jsonNames(l.Paths[Spoke]), jsonNames(l.Paths[Hub])}
				if len(names[side.Other()]) == 1 && slices.Equal(names[side], []string{key}) {
					keys[Spoke], keys[Hub] = append(keys[Spoke], names[Spoke][0]), append(keys[Hub], names[Hub][0])
				}
			}
		}
	}
	if len(keys[Spoke]) > 0 {
		for side := range Side(2) {
			pl.hint(side, pair.Types[side], link.Paths[side], func(h *Hint) { h.Keys = keys[side] })
		}
		return
	}
	f := link.Paths[Spoke].Last()
	stashes := func(p *Pair) bool { return len(p.unlinked[Spoke])+len(p.unlinked[Hub]) > 0 }
	if link.reaches(stashes, false, map[*Pair]bool{}) && !f.Allows(finding.UnkeyedList) {
		pl.api.Diags.Notef(f.Pos(), "%s: an item that is edited in one version loses what only the other holds; name a field that identifies it with +nilsafe:key=FIELD [unkeyed-list]", cmp.Or(f.Path, f.Name()))
	}
}

// hintStashed marks the lists in a stashed field whose items server-side apply
// owns one by one. Other lists are stashed whole.
func (pl *planner) hintStashed(side Side, t types.Type, path model.Path, seen map[*model.Field]bool) {
	f := path.Last()
	if seen[f] {
		return
	}
	seen[f] = true
	if f.Schema != nil && f.Schema.XListType != nil && *f.Schema.XListType != "atomic" {
		pl.hint(side, t, path, func(h *Hint) { h.Keys, h.Set = f.Schema.XListMapKeys, len(f.Schema.XListMapKeys) == 0 })
	}
	if core := model.Core(f.Type()); pl.api.IsObject(core) {
		for _, inner := range pl.api.Properties(core) {
			pl.hintStashed(side, core, inner, seen)
		}
	}
}

// jsonNames returns the properties along a path.
func jsonNames(path model.Path) []string {
	var names []string
	for _, f := range path {
		if !f.Inline {
			names = append(names, f.JSON)
		}
	}
	return names
}

// JSONPath returns a path as users write it.
func JSONPath(path model.Path) string { return strings.Join(jsonNames(path), ".") }
