package flow

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// Unset describes objects that reach a use with a field unset.
type Unset struct {
	Route apitype.Route
	// Items, unless it is 0, says that the field is a list with fewer, and Zero that it is a number that is 0.
	// Settings then name it too, if it must be there.
	Items int
	Zero  bool
	// Declared says that the short list must be there, since the code tests that.
	Declared bool
	// Settings are what else they need, to take the branches on the way.
	Settings []apitype.Setting
	// AlsoUnset are the other fields that those branches need unset.
	AlsoUnset []apitype.Route
	// Trail has the functions between the use, which is in the first, and the object's source.
	Trail   []*ssa.Function
	Witness string // empty unless a Judge has made one
}

// UnsetAt returns each field that a legal object can leave unset, so that v is nil
// at the instruction. There can be several where v is a getter's result.
func (p *Program) UnsetAt(instr ssa.Instruction, v ssa.Value) (found []*Unset) {
	for _, want := range p.nilSources(v) {
		if want.parent != nil && !want.isHolder() && !p.mayBeUnset(want) {
			continue
		}
		if (want.parent == nil || want.isHolder()) && !p.API.HasFieldOf(v.Type()) {
			continue
		}
		if s := p.newSearch(storedObject); s.before(instr, state{want: want}) {
			found = append(found, s.found)
		}
	}
	return found
}

// ShortAt returns how a legal object can leave a list with fewer items than that at the instruction, or nil.
// It looks for a way on which the list may be empty, so any test of its length ends a way. One of nil does not.
func (p *Program) ShortAt(instr ssa.Instruction, list ssa.Value, items int) *Unset {
	want := p.pathOf(list)
	if want.parent != nil && !want.isHolder() && !p.mayBeUnset(want) {
		return nil
	}
	for _, declared := range []bool{false, true} {
		s := p.newSearch(storedObject)
		if s.items = items; s.before(instr, state{want: want, declared: declared}) {
			return s.found
		}
	}
	return nil
}

// ZeroOf returns an object that has 0 in a field, or nil if none is legal.
func (p *Program) ZeroOf(f *apitype.Field) *Unset {
	route := apitype.RouteTo(f)
	if u := (&Unset{Route: route, Zero: true, Settings: []apitype.Setting{{Route: route, JSON: "0"}}}); p.isLegal(u) {
		return u
	}
	return nil
}

// nilSources returns the paths that make v nil if they are.
func (p *Program) nilSources(v ssa.Value) (sources []*path) {
	if p.neverNil(v) {
		return nil
	}
	at := p.pathOf(v)
	if call, ok := v.(*ssa.Call); ok {
		if _, alias := p.resultOf(call); alias != nil && alias.NilIfUnreachable {
			from := arguments(&call.Call)[alias.ParamPath.Parameter]
			for step := at.parent; step != nil && step != p.pathOf(from) &&
				step.within(p.pathOf(from)); step = step.parent {
				sources = append(sources, step)
			}
			sources = append(sources, p.nilSources(from)...)
		}
	}
	if !slices.Contains(sources, at) {
		sources = append(sources, at)
	}
	return sources
}

// ShownSet reports whether every way to the instruction shows that the field is set
// which a getter has returned. Neither the schema nor defaulters count.
func (p *Program) ShownSet(instr ssa.Instruction, getter *ssa.Call) bool {
	return !p.newSearch(anyObject).before(instr, state{want: p.pathOf(getter)})
}

func (p *Program) mayBeUnset(at *path) bool {
	if at.field != nil && apitype.IsList(apitype.Deref(at.field.Type())) && !apitype.IsNilable(at.field.Type()) {
		return at.field.Kind != nil && !at.field.InMetadata() && !p.Settled[settledKey(at)]
	}
	return at.field != nil && (at.field.MayBeNil() ||
		p.Judge != nil && at.field.Kind != nil && apitype.IsNilable(at.field.Type()) && !at.field.InMetadata()) &&
		!p.Settled[settledKey(at)]
}

func (p *Program) isLegal(u *Unset) bool {
	if p.Judge != nil {
		if legal, known := p.Judge(u); known {
			return legal
		}
	}
	last := u.Route.Last()
	legal := u.Zero && last.MayBeZero() || !u.Zero && u.Items == 0 && last.MayBeNil() ||
		u.Items > 0 && last.MayHaveFewer(u.Items) && (!u.Declared || last.Markers().Bounds.Items < u.Items)
	return legal && !slices.ContainsFunc(u.AlsoUnset, func(r apitype.Route) bool { return r.Last().AlwaysSet() })
}

// origin judges a way that has come to where the value is from.
func (s *search) origin(st state) bool {
	if s.goal != storedObject {
		return s.goal == anyObject
	}
	steps := st.want.steps()
	start := slices.IndexFunc(steps, isOwn)
	if start < 0 || !s.mayBeUnset(st.want) ||
		slices.ContainsFunc(steps[start:], func(s step) bool { return s.field != nil && s.field.Kind == nil }) {
		return false
	}
	if !s.isWellTyped(steps[start:]) || s.isLastOfUnion(st) || s.isFromEarlierPhase(st) {
		return false
	}
	object := st.want.top().with(steps[:start])
	for at := object; at.parent != nil; at = at.parent {
		if stores := s.holders[at.field]; len(stores) > 0 {
			return s.intoHolder(at, stores, st)
		}
	}

	whole := steps[start].field.Parent == nil // it is a kind
	switch root := st.want.root.(type) {
	case nil, *ssa.Parameter:
	case *ssa.Alloc:
		if !s.IsDecoded(root) {
			return false
		}
	case *ssa.Global, *ssa.FreeVar:
		return false
	default:
		if call, ok := definedBy(root).(*ssa.Call); !whole || ok && !s.fetches(&call.Call) {
			return false
		}
	}
	// A function that has an object and gets one of that type has most likely read it again.
	if read := definedBy(st.want.root); read != nil {
		for _, given := range read.Parent().Params {
			if types.Identical(given.Type(), st.want.root.Type()) {
				return s.substitute(&st, map[*path]ssa.Value{st.want.top(): given}) && s.before(read, st)
			}
		}
	}
	s.found = describe(object, st)
	if last := s.found.Route.Last(); s.items > 0 {
		if s.found.Items, s.found.Declared = s.items, st.declared; last.Markers().Bounds.Items < s.items {
			s.found.Settings = append(s.found.Settings, apitype.Setting{Route: s.found.Route})
		}
	}
	return !s.isOwnOutput(s.found.Route[0].Kind, st.want) && s.isLegal(s.found)
}

// isWellTyped is false where a way went through a type switch with a value of another type.
func (p *Program) isWellTyped(steps []step) bool {
	var above *apitype.Field
	for _, s := range steps {
		if s.field != nil && above != nil && !slices.Contains(p.API.Fields(apitype.Inner(above.Type())), s.field) {
			return false
		}
		above = cmp.Or(s.field, above)
	}
	return true
}

// isLastOfUnion reports whether the value is in a struct that is not its zero,
// although all the struct's other fields are.
func (s *search) isLastOfUnion(st state) bool {
	union := st.want.parent
	return union.field != nil && !isPointer(union.field.Type()) &&
		slices.Contains(st.conditions, condition{union, null, false}) &&
		!slices.ContainsFunc(s.API.Fields(union.field.Type()), func(f *apitype.Field) bool {
			return f != st.want.field && !slices.Contains(st.conditions, condition{
				union.child(step{field: f}), zeroOf(f.Type()), true,
			})
		})
}

// intoHolder goes on from each place that puts an object in this field of a holder.
func (s *search) intoHolder(holder *path, stores []*ssa.Store, st state) bool {
	st.returnTo = nil
	return slices.ContainsFunc(stores, func(store *ssa.Store) bool {
		next, here := st, visit{store.Block(), st.want}
		s.visits[here]++
		return s.visits[here] <= maxVisits && s.substitute(&next, map[*path]ssa.Value{holder: store.Val}) &&
			s.before(store, next)
	})
}

func describe(object *path, st state) *Unset {
	below, _ := st.want.after(object)
	above := apitype.RouteTo(below[0].field.Parent)
	route := func(at *path) (apitype.Route, bool) {
		steps, ok := at.after(object)
		route := slices.Clone(above)
		for _, s := range steps {
			if s.field != nil {
				route, ok = append(route, s.field), ok && s.field.Kind != nil
			}
		}
		return route, ok && len(route) > len(above)
	}
	found := &Unset{Trail: st.trail}
	found.Route, _ = route(st.want)
	for _, c := range st.conditions {
		if to, ok := route(c.path); ok && c.value == null && c.equal && c.path.field != nil &&
			apitype.IsNilable(c.path.field.Type()) {
			found.AlsoUnset = append(found.AlsoUnset, to)
		} else if ok && c.nonZero() {
			setting := apitype.Setting{Route: to}
			if c.equal && c.path.field != nil {
				setting.JSON = c.value
			}
			found.Settings = append(found.Settings, setting)
		}
	}
	// A value that one branch needs comes last, so that "any value" does not replace it.
	slices.SortStableFunc(found.Settings, func(a, b apitype.Setting) int { return len(a.JSON) - len(b.JSON) })
	return found
}

var readsObject = regexp.MustCompile(`(?i)^(get|list|decode|unmarshal|fromunstructured|fetch|load|read|find)`)

var makesObject = regexp.MustCompile(`(?i)^(new|make|build|create|default|empty)`)

// fetches reports whether a call of unknown code gives an object from the server, as a func-valued field may.
func (p *Program) fetches(call *ssa.CallCommon) bool {
	if at := p.pathOf(call.Value); isThroughValue(call) && at.field != nil {
		return !makesObject.MatchString(at.field.Name())
	}
	return readsObject.MatchString(CalleeName(call))
}

// IsDecoded reports whether a variable is a kind that some call fills.
func (p *Program) IsDecoded(variable *ssa.Alloc) bool {
	var filled func(v ssa.Value) bool
	filled = func(v ssa.Value) bool {
		return slices.ContainsFunc(*v.Referrers(), func(instr ssa.Instruction) bool {
			switch instr := instr.(type) {
			case *ssa.MakeInterface, *ssa.ChangeInterface, *ssa.Phi:
				_, loops := v.(*ssa.Phi)
				return !loops && filled(instr.(ssa.Value))
			case *ssa.Store: // in a variable that a closure shares
				shared, ok := instr.Addr.(*ssa.Alloc)
				return ok && instr.Val == v && v == variable && filled(shared)
			case *ssa.UnOp:
				return apitype.Deref(instr.Type()) != instr.Type() && filled(instr)
			case *ssa.MakeClosure:
				return filled(instr.Fn.(*ssa.Function).FreeVars[slices.Index(instr.Bindings, v)])
			case *ssa.Call:
				args := arguments(&instr.Call)
				isMethod := instr.Call.IsInvoke() || instr.Call.Signature().Recv() != nil
				return readsObject.MatchString(CalleeName(&instr.Call)) && (!isMethod || args[0] != v)
			}
			return false
		})
	}
	return p.API.IsKind(variable.Type()) && filled(variable)
}
