package flow

import (
	"cmp"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// A path names a value by where it lies, as o.Spec.Gateway does, so that two reads
// of one field are known to be the same. A pointer and what it points to have one
// path, and so have a value and its copy. Equal paths are the same pointer.
type path struct {
	root   ssa.Value // nil for an object that could be any
	parent *path     // nil at the root
	step
	children map[step]*path
	// choices, on the root path of a call, are what its result may be another name for.
	choices []choice
}

type choice struct {
	*path
	isSet bool // it is only chosen if it is not nil
}

// A step selects a field, or else an item of a list or map.
type step struct {
	field *apitype.Field
	index *path  // of the variable that selects the item
	key   string // or the constant that does
}

func (p *path) child(s step) *path {
	if p.children[s] == nil {
		if p.children == nil {
			p.children = map[step]*path{}
		}
		p.children[s] = &path{root: p.root, parent: p, step: s}
	}
	return p.children[s]
}

func (p *path) with(steps []step) *path {
	for _, s := range steps {
		p = p.child(s)
	}
	return p
}

// after returns the steps from prefix to p, or false if p is not at or below prefix.
func (p *path) after(prefix *path) (steps []step, ok bool) {
	if !p.within(prefix) {
		return nil, false
	}
	for ; p != prefix; p = p.parent {
		steps = append(steps, p.step)
	}
	slices.Reverse(steps)
	return steps, true
}

func (p *path) within(prefix *path) bool {
	if p.root != prefix.root {
		return false
	}
	for p != nil && p != prefix {
		p = p.parent
	}
	return p != nil
}

func (p *path) top() *path {
	for p.parent != nil {
		p = p.parent
	}
	return p
}

func (p *path) steps() []step {
	steps, _ := p.after(p.top())
	return steps
}

func (p *path) hasItem() bool {
	return p.parent != nil && (p.field == nil || p.parent.hasItem())
}

// isHolder reports whether the step is a field of the program's own structs, such
// as a builder's, and no part of an API object.
func (s step) isHolder() bool {
	return s.field != nil && !s.field.Tagged && !s.field.Items && s.field.Kind == nil
}

// vague reports whether other paths may well name the same value.
func (p *path) vague() bool {
	return p.root == nil || p.parent != nil && (p.isHolder() || p.parent.vague())
}

// reaches reports whether p is, or may be, at or below want.
func (p *path) reaches(want *path) bool {
	if p.within(want) {
		return true
	}
	for _, c := range p.top().choices {
		if (!c.isSet || want.field != c.field) && c.with(p.steps()).reaches(want) {
			return true
		}
	}
	for _, c := range want.top().choices {
		if (!c.isSet || want.parent != nil) && p.reaches(c.with(want.steps())) {
			return true
		}
	}
	for q := p; want.field != nil && q != nil; q = q.parent {
		if q.field == want.field {
			return !want.isHolder() && (p.vague() || want.vague()) && sameFields(q, want)
		}
	}
	return false
}

// sameFields reports whether two paths agree as far up as both are in an API object.
func sameFields(a, b *path) bool {
	for ; a.parent != nil && b.parent != nil && !a.isHolder() && !b.isHolder(); a, b = a.parent, b.parent {
		if a.field != b.field {
			return false
		}
	}
	return true
}

func (p *Program) rootPath(v ssa.Value) *path {
	if p.roots[v] == nil {
		p.roots[v] = &path{root: v}
	}
	return p.roots[v]
}

func (p *Program) pathOf(v ssa.Value) *path {
	if p.paths[v] == nil {
		p.paths[v] = p.rootPath(v) // ends a cycle
		if found := p.findPath(v); found != nil {
			p.paths[v] = found
		}
	}
	return p.paths[v]
}

// findPath returns nil for a value that is a root.
func (p *Program) findPath(v ssa.Value) *path {
	field := func(x ssa.Value, index int) *path {
		if f := p.API.Field(x.Type(), index); f != nil {
			return p.pathOf(x).child(step{field: f})
		}
		return nil
	}
	item := func(x, index ssa.Value) *path {
		if c, ok := index.(*ssa.Const); ok {
			return p.pathOf(x).child(step{key: constText(c)})
		}
		return p.pathOf(x).child(step{index: p.pathOf(index)})
	}
	if inner := unwrap(v); inner != v {
		return p.pathOf(inner)
	}
	switch v := v.(type) {
	case content:
		return p.pathOf(v.Value)
	case *ssa.FieldAddr:
		return field(v.X, v.Field)
	case *ssa.Field:
		return field(v.X, v.Field)
	case *ssa.IndexAddr:
		return item(v.X, v.Index)
	case *ssa.Index:
		return item(v.X, v.Index)
	case *ssa.Lookup:
		return item(v.X, v.Index)
	case *ssa.UnOp:
		if v.Op == token.MUL {
			return p.pathOf(v.X)
		}
	case *ssa.Extract:
		if lookup, ok := v.Tuple.(*ssa.Lookup); ok && v.Index == 0 {
			return p.pathOf(lookup)
		} else if next, ok := v.Tuple.(*ssa.Next); ok && v.Index == 2 {
			return item(next.Iter.(*ssa.Range).X, next)
		}
	case *ssa.Alloc:
		if only := SoleValue(v); only != nil {
			return p.pathOf(only)
		}
	case *ssa.Call:
		if result, _ := p.resultOf(v); result != nil {
			return result
		}
		if earlier := p.askedBefore(v); earlier != nil {
			return p.pathOf(earlier)
		}
		p.rootPath(v).choices = p.choicesAt(v)
	}
	return nil
}

// metadataOf returns the path of a field of v's metadata, or nil if v has none.
func (p *Program) metadataOf(v ssa.Value, name string) *path {
	t, field := unwrap(v).Type(), p.API.Metadata(name)
	if field == nil || !types.IsInterface(t) && p.API.ObjectMeta(t) == nil && !slices.Contains(p.API.Fields(t), field) {
		return nil
	}
	return p.below(v, []step{{field: field}})
}

// below returns the path some steps below v. An interface such as client.Object has
// its labels directly below it, so where v is a kind, its ObjectMeta comes between.
func (p *Program) below(v ssa.Value, steps []step) *path {
	at := p.pathOf(v)
	if len(steps) > 0 && steps[0].field != nil && steps[0].field.InMetadata() &&
		steps[0].field == p.API.Metadata(steps[0].field.Name()) {
		if meta := p.API.ObjectMeta(unwrap(v).Type()); meta != nil {
			at = at.child(step{field: meta})
		}
	}
	return at.with(steps)
}

// askedBefore returns an earlier call of the same predicate on the same values, or nil.
// The two are taken to give the same answer.
func (p *Program) askedBefore(call *ssa.Call) *ssa.Call {
	if staticCallee(&call.Call) == nil || len(call.Call.Args) == 0 ||
		!types.Identical(call.Type(), types.Typ[types.Bool]) {
		return nil
	}
	same := func(a, b ssa.Value) bool {
		if k, ok := a.(*ssa.Const); ok {
			other, ok := b.(*ssa.Const)
			return ok && constText(k) == constText(other)
		}
		return p.pathOf(a) == p.pathOf(b)
	}
	for block := call.Block().Idom(); block != nil; block = block.Idom() {
		for _, instr := range block.Instrs {
			if earlier, ok := instr.(*ssa.Call); ok && earlier.Call.Value == call.Call.Value &&
				slices.EqualFunc(earlier.Call.Args, call.Call.Args, same) {
				return earlier
			}
		}
	}
	return nil
}

// unwrap looks through conversions that keep the value.
func unwrap(v ssa.Value) ssa.Value {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return unwrap(v.X)
	case *ssa.ChangeInterface:
		return unwrap(v.X)
	case *ssa.ChangeType:
		return unwrap(v.X)
	case *ssa.TypeAssert:
		return unwrap(v.X)
	case *ssa.Extract:
		if assertion, ok := v.Tuple.(*ssa.TypeAssert); ok && v.Index == 0 {
			return unwrap(assertion.X)
		}
	}
	return v
}

// SoleValue returns the value that a variable gets where it is declared, if it
// never gets another. Else it returns nil.
func SoleValue(address ssa.Value) (only ssa.Value) {
	variable, ok := address.(*ssa.Alloc)
	if !ok {
		return nil
	}
	for _, instr := range *variable.Referrers() {
		if store, ok := instr.(*ssa.Store); ok && store.Addr == variable {
			if _, isConst := store.Val.(*ssa.Const); only != nil || isConst || store.Block() != variable.Block() {
				return nil
			}
			only = store.Val
		}
	}
	if assignedInClosure(variable) {
		return nil
	}
	return only
}

func assignedInClosure(variable ssa.Value) bool {
	return slices.ContainsFunc(*variable.Referrers(), func(instr ssa.Instruction) bool {
		closure, ok := instr.(*ssa.MakeClosure)
		if !ok {
			return false
		}
		inner := closure.Fn.(*ssa.Function).FreeVars[slices.Index(closure.Bindings, variable)]
		return assignedInClosure(inner) || slices.ContainsFunc(*inner.Referrers(), func(instr ssa.Instruction) bool {
			store, ok := instr.(*ssa.Store)
			return ok && store.Addr == inner
		})
	})
}

var makesError = regexp.MustCompile(`^(New|Errorf$|Wrap|Invalid$|Required$|Forbidden$)`)

var errorType = types.Universe.Lookup("error").Type()

func isError(t types.Type) bool { return types.Identical(t, errorType) }

// neverNil reports whether a value is plainly not nil.
func (p *Program) neverNil(v ssa.Value) bool {
	isError := isError(v.Type())
	switch v := v.(type) {
	case *ssa.Alloc, *ssa.FieldAddr, *ssa.IndexAddr, *ssa.MakeMap, *ssa.MakeSlice, *ssa.MakeClosure, *ssa.Function,
		*ssa.Global, *ssa.FreeVar:
		return true
	case *ssa.MakeInterface:
		return isError || p.neverNil(v.X)
	case *ssa.ChangeType:
		return p.neverNil(v.X)
	case *ssa.UnOp:
		_, global := v.X.(*ssa.Global)
		return global && isError
	case *ssa.Call:
		_, alias := p.resultOf(v)
		return alias != nil && alias.NeverNil || isError && makesError.MatchString(CalleeName(&v.Call))
	}
	return false
}

const null = "null"

// constText returns a constant as JSON.
func constText(c *ssa.Const) string {
	if c.Value == nil {
		return null
	}
	if c.Value.Kind() == constant.Float {
		return c.Value.String()
	}
	return c.Value.ExactString()
}

func isZero(text string) bool { return text == null || text == "false" || text == `""` || text == "0" }

// CalleeName returns the name of the function or method that is called, or "".
func CalleeName(call *ssa.CallCommon) string {
	switch callee := call.Value.(type) {
	case *ssa.Function:
		return cmp.Or(callee.Origin(), callee).Name()
	case *ssa.Builtin:
		return callee.Name()
	}
	if call.IsInvoke() {
		return call.Method.Name()
	}
	return ""
}

// arguments returns those of a call, the receiver first.
func arguments(call *ssa.CallCommon) []ssa.Value {
	if call.IsInvoke() {
		return append([]ssa.Value{call.Value}, call.Args...)
	}
	return call.Args
}
