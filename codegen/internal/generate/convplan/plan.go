// Package convplan works out which field of an old version becomes which field
// of the hub, and refuses any pairing that could lose a value unnoticed.
package convplan

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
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
}

// Kind is a kind that both versions have.
type Kind struct {
	Kinds [2]*model.Kind
	Pair  *Pair
	// Hints holds what the stash must know, by the paths that convert.NewPaths takes.
	Hints [2]map[string]Hint
	// Fields lists each place where a field of one version meets one of the other,
	// parents first. It follows a recursive type once, and does not enter a value
	// that is copied, cast or handed to a function.
	Fields []Paired
}

// Paired is one place of each version.
type Paired struct {
	Paths  [2]server.Path
	Fields [2]*model.Field
	*Step       // a Via for each field of a Join, beside the first of the other side
	Hooked bool // a hook on a struct around it may change the outcome
}

// Hint is the generator's side of convert.Field.
type Hint struct {
	Keys                                       []string
	Set, Implied, Atomic, Rebuilt, First, Item bool
	Like, Of                                   string
}

// Pair is a struct of each version.
type Pair struct {
	Types [2]types.Type
	Links []*Link
	Joins []*Join
	After [2][]string // the hooks that follow the conversion from each side

	unlinked [2][]model.Path // the fields of each side that the stash or a hook must see to
	implied  [2][]model.Path // the structs whose absence is no deletion
}

// Unlinked returns the fields of a side that no link or join converts.
func (p *Pair) Unlinked(side Side) []model.Path { return p.unlinked[side] }

func (p *Pair) hooked() bool { return len(p.After[Spoke])+len(p.After[Hub]) > 0 }

// Link is a field of each version. Its paths start at its Pair.
type Link struct {
	Paths [2]model.Path
	*Step
}

// Join is one or more fields of each version, and the user's functions between
// them, which may take and return pointers.
type Join struct {
	Paths [2][]model.Path
	Via   string
	// Signatures are those of the functions that convert from each side.
	Signatures [2]*types.Signature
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
	Values           // by Cases
	Keyed            // a map and a list; Elem converts a value of the map
	First            // a single value and a list; Elem converts that value
)

// Step converts one value.
type Step struct {
	Op   Op
	Pair *Pair
	Elem *Step
	Via  string // without its suffix

	// Cases are what each side's values become. Any other value stays as it is if
	// OthersStay, and else is unset.
	Cases      [2][]Case
	OthersStay [2]bool

	List Side // the side that has the list, for Keyed and First
	// Key and Value are the fields of an item that hold the map's key and value.
	// Without a Value, the item's other fields do.
	Key, Value model.Path
	unlinked   []model.Path // the item's fields besides Key and Value
}

// Case is a value and what it becomes, each a bool, an int64 or a string.
type Case struct{ From, To any }

// MayUnset reports whether a value of that side may have no counterpart.
func (s *Step) MayUnset(from Side) bool {
	return s.Op == Values || s.Op == First && (from == s.List || s.Elem.MayUnset(from))
}

// reaches reports whether the step, or one inside it, passes the test.
func (s *Step) reaches(test func(*Step) bool) bool {
	seen := map[*Pair]bool{}
	var visit func(*Step) bool
	visit = func(s *Step) bool {
		if s == nil || seen[s.Pair] {
			return false
		}
		if s.Pair == nil {
			return test(s) || visit(s.Elem)
		}
		seen[s.Pair] = true
		return test(s) || slices.ContainsFunc(s.Pair.Links, func(l *Link) bool { return visit(l.Step) })
	}
	return visit(s)
}

func (s *Step) callsUser() bool {
	return s.Op == Via || s.Op == Object && (s.Pair.hooked() || len(s.Pair.Joins) > 0)
}

// CanFail reports whether the conversion calls a function of the user's.
func (p *Pair) CanFail() bool { return (&Step{Op: Object, Pair: p}).reaches((*Step).callsUser) }

func dropsEmpty(path model.Path) bool {
	f := path.Last()
	return f.OmitEmpty && (model.IsSlice(f.Type()) || model.IsMap(f.Type()))
}

// Emptied returns the lists and maps of one side that conversion may leave
// empty, though their omitempty then drops what the other side declared.
func (p *Pair) Emptied(side Side) []model.Path {
	var paths []model.Path
	for _, link := range p.Links {
		mayShrink := link.Op == Via || link.Op == Keyed || link.Op == Each && link.Elem.MayUnset(side.Other())
		if p.hooked() || mayShrink || !dropsEmpty(link.Paths[side.Other()]) {
			paths = append(paths, link.Paths[side])
		}
	}
	for _, join := range p.Joins {
		paths = append(paths, join.Paths[side]...)
	}
	if p.hooked() {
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
	open  []*Pair            // those being planned, outermost first
}

// New plans the conversion of a package. It returns nil for one without a hub.
// Faults go to the API's diagnostics.
func New(api *model.API, spoke *model.Package) *Plan {
	pl := &planner{api: api, pairs: map[pairKey]*Pair{}, used: map[token.Pos]bool{}}
	if hub := spoke.Hub; hub != nil {
		pl.Plan = &Plan{Packages: [2]*model.Package{spoke, hub}}
		if !pl.checkHub(spoke, hub) {
			return nil
		}
		hasAliases := pl.refuseAliases()
		for _, kind := range spoke.Kinds {
			other := hub.Kind(kind.Name())
			if other == nil {
				api.Diags.Notef(kind.Pos(), "the hub has no kind %s, so it gets no conversion", kind.Name())
				continue
			}
			pair := pl.pair([2]types.Type{kind.Type(), other.Type()}, taken{}, "")
			pl.Kinds = append(pl.Kinds, Kind{Kinds: [2]*model.Kind{kind, other}, Pair: pair})
		}
		if len(pl.Kinds) == 0 && !hasAliases {
			api.Diags.Errorf(spoke.HubPos,
				"the hub has none of this package's kinds; name the newest version of the same API")
		}
		for i := range pl.Kinds {
			pl.describe(&pl.Kinds[i])
			pl.compareDefaults(&pl.Kinds[i])
			pl.findInvalid(&pl.Kinds[i])
		}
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

// refuseAliases reports each kind that both versions have and one declares as an alias.
func (pl *planner) refuseAliases() (found bool) {
	scopes := [2]*types.Scope{pl.Packages[Spoke].Package.Types.Scope(), pl.Packages[Hub].Package.Types.Scope()}
	isKind := func(obj types.Object) bool {
		_, isType := obj.(*types.TypeName)
		return isType && obj.Exported() && model.Embeds(obj.Type(), "TypeMeta") &&
			model.Embeds(obj.Type(), "ObjectMeta")
	}
	for _, kind := range scopes[Spoke].Names() {
		both := []types.Object{scopes[Spoke].Lookup(kind), scopes[Hub].Lookup(kind)}
		for _, obj := range both {
			if isKind(both[Spoke]) && isKind(both[Hub]) && obj.(*types.TypeName).IsAlias() {
				target := name(types.Unalias(obj.Type()))
				pl.api.Diags.Errorf(obj.Pos(), "%s is an alias of %s, and a scheme tells versions apart by their Go "+
					"types, so it cannot be converted; declare it as \"type %[1]s %[2]s\", without the =", kind, target)
				found = true
			}
		}
	}
	return found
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
	failed := pl.api.Diags.Failed()
	report := func(pos token.Pos, name string) {
		why := why
		if name == "value" && spoke.Hub != nil {
			why = "it needs a boolean, integer or string that is paired with one in the hub, and no via"
		}
		if !pl.used[pos] && (spoke.Hub == nil || !failed) {
			pl.api.Diags.Errorf(pos, "+nilsafe:%s has no effect: %s", name, why)
		}
	}
	reportAll := func(set marker.Set) {
		for _, m := range set {
			switch m.Value.(type) {
			case marker.Move, marker.Rename, marker.After, marker.Handled:
				report(m.Pos, m.Name)
			}
		}
	}
	for _, d := range spoke.Decls {
		reportAll(d.Markers.Ours)
		if s := pl.api.Struct(d.Type()); s != nil && s.Decl == d {
			for _, f := range s.Fields {
				if reportAll(f.Markers.Ours); f.Stashed() && spoke.Hub == nil {
					report(f.Pos(), "stash")
				}
			}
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
