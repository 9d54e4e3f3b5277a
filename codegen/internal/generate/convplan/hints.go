package convplan

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// A typedPath is a value in one version of a kind. The zero typedPath is none.
type typedPath struct {
	path   server.Path
	typ    types.Type     // without its pointer
	schema *server.Schema // may be nil
	field  *model.Field   // nil for an item of a list or map
}

func (p typedPath) member(path model.Path) typedPath {
	for _, f := range path {
		if !f.Inline {
			step := server.Step{Name: f.JSON}
			p = typedPath{p.path.With(step), model.Deref(f.Type()), cmp.Or(p.schema.At(step), f.Schema), f}
		}
	}
	return p
}

func (p typedPath) item() typedPath {
	step := server.Item
	if model.IsMap(p.typ) {
		step = server.Entry
	}
	return typedPath{p.path.With(step), model.Deref(model.Elem(p.typ)), p.schema.At(step), nil}
}

// key spells the path as convert.NewPaths takes it.
func (p typedPath) key() string {
	steps := make([]string, len(p.path))
	for i, step := range p.path {
		if steps[i] = "*"; step.Into == server.Object {
			steps[i] = url.PathEscape(step.Name)
		}
	}
	return strings.Join(steps, "/")
}

func (p typedPath) isList() bool { return p.typ != nil && isList(p.typ) }

func (p typedPath) listType() string {
	if p.schema == nil || p.schema.XListType == nil {
		return ""
	}
	return *p.schema.XListType
}

// keys returns the JSON names that this version identifies the list's items by.
func (d describer) keys(p typedPath) (keys []string) {
	if p.schema != nil && len(p.schema.XListMapKeys) > 0 {
		return p.schema.XListMapKeys
	}
	if p.field != nil {
		for key := range marker.All[marker.Key](p.field.Markers.Ours) {
			keys = append(keys, key...)
		}
		if keys == nil && (p.schema == nil || p.field.Opaque) {
			return d.declaredKeys(p.field)
		}
	}
	return keys
}

// declaredKeys reads +listMapKey for a field whose schema cannot show it: there
// is no CRD, or the list holds its own type.
func (d describer) declaredKeys(f *model.Field) (keys []string) {
	for _, file := range d.api.ByPath[f.Pkg().Path()].Syntax {
		if f.Pos() < file.FileStart || f.Pos() >= file.FileEnd {
			continue
		}
		for n := range ast.Preorder(file) {
			if field, ok := n.(*ast.Field); ok && field.Pos() == f.Pos() && field.Doc != nil {
				for _, comment := range field.Doc.List {
					if key, ok := strings.CutPrefix(marker.Text(comment), "+listMapKey="); ok {
						keys = append(keys, key)
					}
				}
			}
		}
	}
	return keys
}

// A describer walks the two versions of a kind together, to fill in its Hints and Fields.
type describer struct {
	*planner
	kind    *Kind
	entered map[*Pair][2]typedPath // the pairs around the current place
	walked  map[ownWalk]string     // the path of each struct whose fields have hints already
}

func (pl *planner) describe(k *Kind) {
	k.Hints = [2]map[string]Hint{{}, {}}
	d := describer{pl, k, map[*Pair][2]typedPath{}, map[ownWalk]string{}}
	var roots [2]typedPath
	for side, kind := range k.Kinds {
		roots[side] = typedPath{typ: kind.Type(), schema: kind.Schema}
	}
	d.pair(k.Pair, roots, false)
	for _, hints := range k.Hints {
		dropEmptyLikes(hints)
	}
}

func (d describer) hint(side Side, p typedPath, change func(*Hint)) {
	h := d.kind.Hints[side][p.key()]
	if change(&h); !reflect.ValueOf(h).IsZero() {
		d.kind.Hints[side][p.key()] = h
	}
}

// dropEmptyLikes removes each reference to a struct that has no hints below it.
func dropEmptyLikes(hints map[string]Hint) {
	useful := map[string]bool{}
	isBare := func(h Hint) bool { return h.Like != "" && reflect.DeepEqual(h, Hint{Like: h.Like}) }
	for before := -1; before < len(useful); {
		before = len(useful)
		for key, h := range hints {
			for i := range len(key) {
				if key[i] == '/' && (!isBare(h) || useful[h.Like]) {
					useful[key[:i]] = true
				}
			}
		}
	}
	maps.DeleteFunc(hints, func(_ string, h Hint) bool { return isBare(h) && !useful[h.Like] })
}

func (d describer) pair(p *Pair, at [2]typedPath, hooked bool) {
	outer, isRecursive := d.entered[p]
	for side := range Side(2) {
		d.hint(side, at[side], func(h *Hint) {
			if h.Rebuilt = p.hooked(); isRecursive {
				h.Like = outer[side].key()
			}
		})
	}
	if isRecursive {
		return
	}
	d.entered[p], hooked = at, hooked || p.hooked()
	defer delete(d.entered, p)
	for _, link := range p.Links {
		fields := [2]typedPath{at[Spoke].member(link.Paths[Spoke]), at[Hub].member(link.Paths[Hub])}
		d.addField(fields, link.Step, hooked)
		d.step(link.Step, fields, fields[Spoke].field, hooked)
	}
	for side := range Side(2) {
		for _, join := range p.Joins {
			for i, path := range join.Paths[side] {
				var fields [2]typedPath
				fields[side], fields[side.Other()] = at[side].member(path),
					at[side.Other()].member(join.Paths[side.Other()][0])
				if side == Spoke || i > 0 {
					d.addField(fields, &Step{Op: Via, Via: join.Via}, hooked)
				}
				d.via(side, fields, at[Spoke].member(join.Paths[Spoke][0]).field)
			}
		}
		for _, path := range p.implied[side] {
			d.hint(side, at[side].member(path), func(h *Hint) { h.Implied = true })
		}
		for _, path := range p.unlinked[side] {
			field, twin := at[side].member(path), typedPath{}
			if namesake := d.api.Property(at[side.Other()].typ, path.Last().JSON); hooked && namesake != nil {
				twin = at[side.Other()].member(namesake)
			}
			if twin.typ != nil || side == Spoke && isHandled(path.Last()) {
				var fields [2]typedPath
				fields[side], fields[side.Other()] = field, twin
				d.via(side, fields, fields[Spoke].field)
			} else {
				d.own(ownWalk{side: side, mayBeSeen: hooked}, field, twin)
			}
		}
	}
}

func (d describer) addField(at [2]typedPath, step *Step, hooked bool) {
	d.kind.Fields = append(d.kind.Fields, Paired{
		[2]server.Path{at[Spoke].path, at[Hub].path}, [2]*model.Field{at[Spoke].field, at[Hub].field}, step, hooked,
	})
}

// step describes a paired value, which is the old version's field or lies in it.
func (d describer) step(s *Step, at [2]typedPath, field *model.Field, hooked bool) {
	inner := at
	for side := range Side(2) {
		switch {
		case s.Op == Via:
			d.via(side, at, field)
		case (s.Op == Copy || s.Op == Cast) && hooked:
			d.own(ownWalk{side: side, mayBeSeen: true}, at[side], at[side.Other()])
		case s.Op != Copy && s.Op != Cast:
			d.markAtomic(side, at[side])
		}
		if s.Op == Each || s.Op == Keyed || s.Op == First && side == s.List {
			inner[side] = at[side].item()
		}
	}
	switch s.Op {
	case Object:
		d.pair(s.Pair, at, hooked)
	case Each:
		if at[Spoke].isList() {
			d.eachItem(s, at, field)
		}
	case First:
		d.list(s.List, at[s.List], d.keys(at[s.List]), func(h *Hint) { h.First = true })
		d.refuseMergedFirst(field, at[s.List])
		d.single(s, at, field)
	case Keyed:
		d.list(s.List, at[s.List], []string{s.Key.Last().JSON}, func(h *Hint) { h.Rebuilt = true })
		for _, path := range s.unlinked {
			d.own(ownWalk{side: s.List, mayBeSeen: hooked}, inner[s.List].member(path), typedPath{})
		}
		inner[s.List] = inner[s.List].member(s.Value)
	}
	if s.Elem != nil {
		d.step(s.Elem, inner, field, hooked)
	}
}

func (d describer) markAtomic(side Side, p typedPath) {
	if p.schema != nil && p.schema.XMapType != nil && *p.schema.XMapType == "atomic" {
		d.hint(side, p, func(h *Hint) { h.Atomic = true })
	}
}

// list records how the items of a list are told apart.
func (d describer) list(side Side, p typedPath, keys []string, more func(*Hint)) {
	d.hint(side, p, func(h *Hint) {
		h.Keys, h.Set = keys, len(keys) == 0 && p.listType() == "set"
		h.Atomic = len(keys) > 0 && p.listType() != "map" && p.schema != nil
		more(h)
	})
}

// eachItem describes two lists that are converted item by item.
func (d describer) eachItem(s *Step, at [2]typedPath, field *model.Field) {
	keys := [2][]string{d.borrowKeys(at[Spoke], at[Hub]), d.borrowKeys(at[Hub], at[Spoke])}
	if s.Elem.Op == Object {
		keys = d.linkedKeys(s.Elem.Pair, at)
	}
	for side := range Side(2) {
		d.list(side, at[side], keys[side], func(h *Hint) { h.Rebuilt = s.Elem.MayUnset(side) })
	}
	if len(keys[Spoke]) == 0 && s.Elem.Op != Values && s.Elem.reaches(mayStash) {
		d.refuseUnkeyed(field, at[Spoke])
	}
}

// linkedKeys lets a key that either version declares serve both. A key that only
// one version has cannot find an item in the other.
func (d describer) linkedKeys(item *Pair, at [2]typedPath) (keys [2][]string) {
	for _, nested := range []bool{false, true} {
		for side := range Side(2) {
			for _, key := range d.keys(at[side]) {
				for _, l := range item.Links {
					if JSONPath(l.Paths[side]) == key && (nested || len(jsonNames(l.Paths[side.Other()])) == 1) {
						keys[Spoke], keys[Hub] = append(keys[Spoke], JSONPath(l.Paths[Spoke])),
							append(keys[Hub], JSONPath(l.Paths[Hub]))
					}
				}
			}
			if len(keys[Spoke]) > 0 {
				return keys
			}
		}
	}
	// The user's function may carry a key, which at run time counts only if it comes back.
	for side := range Side(2) {
		if item.hooked() || len(item.Joins) > 0 {
			keys[side] = d.keys(at[side])
		}
	}
	return keys
}

// borrowKeys returns a list's own keys, or else those of its twin that its items have too.
func (d describer) borrowKeys(list, twin typedPath) []string {
	if keys := d.keys(list); len(keys) > 0 || !twin.isList() || !d.api.IsObject(list.item().typ) {
		return keys
	}
	return slices.DeleteFunc(slices.Clone(d.keys(twin)), func(key string) bool {
		return d.api.Property(list.item().typ, key) == nil
	})
}

// mayStash reports whether a step, apart from those inside it, can lose something.
func mayStash(s *Step) bool {
	if s.Op != Object {
		return s.Op != Copy && s.Op != Cast && s.Op != Each
	}
	tellsZeroFromUnset := func(f *model.Field) bool {
		return model.IsPointer(f.Type()) || model.IsNilable(f.Type()) && !f.OmitEmpty
	}
	return s.callsUser() || len(s.Pair.unlinked[Spoke])+len(s.Pair.unlinked[Hub]) > 0 ||
		slices.ContainsFunc(s.Pair.Links, func(l *Link) bool {
			return tellsZeroFromUnset(l.Paths[Spoke].Last()) != tellsZeroFromUnset(l.Paths[Hub].Last())
		})
}

// refuseUnkeyed reports, at the old version's field that holds a list, that an edit can drop a value there.
func (d describer) refuseUnkeyed(f *model.Field, list typedPath) {
	if f == nil || f.Allows(finding.UnkeyedList) {
		return
	}
	text := "an item that is edited in one version loses what only the other holds; " +
		"name a field that identifies it with +listMapKey=FIELD or +nilsafe:key=FIELD, " +
		"or accept that with +nilsafe:allow=" + finding.UnkeyedList.Name
	if list.field == nil || !d.api.IsObject(list.item().typ) {
		text = "its items have no keys, so an edit in one version can lose what only the other holds of them; " +
			"if that is acceptable, add +nilsafe:allow=" + finding.UnkeyedList.Name
	}
	d.api.Diags.Errorf(f.Pos(), "%s: %s [%s]", cmp.Or(f.Path, f.Name()), text, finding.UnkeyedList)
}

// single describes a struct that is the first item of the other version's list.
func (d describer) single(s *Step, at [2]typedPath, field *model.Field) {
	if s.Elem.Op != Object {
		return
	}
	side := s.List.Other()
	keys := d.linkedKeys(s.Elem.Pair, at)[side]
	isAlone := !slices.ContainsFunc(at[s.List].path, func(step server.Step) bool { return step.Into != server.Object })
	d.hint(side, at[side], func(h *Hint) {
		if h.Item, h.Keys = true, keys; len(keys) == 0 && isAlone {
			h.Of = at[s.List].key()
		}
	})
	// What only the items have stays with the first, whatever becomes of the single value.
	losesOwn := func(s *Step) bool {
		return mayStash(s) && (s.Op != Object || s.callsUser() || len(s.Pair.unlinked[side]) > 0)
	}
	if len(keys) == 0 && s.Elem.reaches(losesOwn) {
		d.refuseUnkeyed(field, at[s.List])
	}
}

// refuseMergedFirst is about a list that server-side apply merges by item, and of which the other
// version has the first. The server works out a removal by comparing the paths of two converted
// objects, and the second item has other paths once it is the first.
func (d describer) refuseMergedFirst(f *model.Field, list typedPath) {
	rule := finding.ApplyLosesItem
	if (list.listType() == "map" || list.listType() == "set") && !f.Allows(rule) &&
		(list.field == nil || !list.field.Allows(rule)) {
		d.api.Diags.Addf(rule.Severity, f.Pos(), "%s: while both versions have a field manager, "+
			"a server-side apply that removes the first item keeps a part of it and loses the second; "+
			"make the list +listType=atomic, and name any keys with +nilsafe:key [%s]", list.path, rule)
	}
}

// via describes one side of a value that the user's function converts.
func (d describer) via(side Side, at [2]typedPath, field *model.Field) {
	if model.Elem(at[side].typ) != nil && !model.IsBytes(at[side].typ) || d.api.IsObject(at[side].typ) {
		d.hint(side, at[side], func(h *Hint) { h.Rebuilt = true })
	}
	d.own(ownWalk{side: side, mayBeSeen: true, via: field}, at[side], at[side.Other()])
}

// An ownWalk describes a value by the schema of its own version alone.
type ownWalk struct {
	side      Side
	mayBeSeen bool         // the other version may get a part of it
	via       *model.Field // the old version's field, if the user's function converts it
	typ, twin types.Type
}

// own describes p. Its twin, if it has one, is what stands at the same place in the other version.
func (d describer) own(w ownWalk, p, twin typedPath) {
	d.markAtomic(w.side, p)
	switch {
	case model.Marshals(p.typ) && !d.api.IsObject(p.typ), len(p.path) > maxOwnDepth:
	case p.isList():
		keys := d.borrowKeys(p, twin)
		isConverted := w.via != nil && (twin.typ != nil || d.kind.Hints[w.side][p.key()].Rebuilt)
		d.list(w.side, p, keys, func(h *Hint) { h.Rebuilt = h.Rebuilt || isConverted })
		if isConverted && len(keys) == 0 {
			d.refuseUnkeyed(w.via, p)
		}
		// Without a key, a list that only the stash holds is one entry.
		if w.mayBeSeen || p.listType() == "map" {
			d.own(w, p.item(), itemOf(twin))
		}
	case model.IsMap(p.typ):
		d.own(w, p.item(), itemOf(twin))
	case d.api.IsObject(p.typ):
		w.typ, w.twin = types.Unalias(p.typ), twin.typ
		if earlier, ok := d.walked[w]; ok {
			d.hint(w.side, p, func(h *Hint) { h.Like = earlier })
			return
		}
		d.walked[w] = p.key()
		for _, path := range d.api.Properties(p.typ) {
			var namesake typedPath
			if twin.typ != nil && d.api.IsObject(twin.typ) && d.api.Property(twin.typ, path.Last().JSON) != nil {
				namesake = twin.member(d.api.Property(twin.typ, path.Last().JSON))
			}
			d.own(w, p.member(path), namesake)
		}
	}
}

// maxOwnDepth ends a type such as "type T map[string]T".
const maxOwnDepth = 100

func itemOf(p typedPath) typedPath {
	if p.typ == nil || model.Elem(p.typ) == nil {
		return typedPath{}
	}
	return p.item()
}
