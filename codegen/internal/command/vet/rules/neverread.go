package rules

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

var (
	// What only carries a value to another version or copy does not make it take effect.
	copies = regexp.MustCompile(`^(DeepCopy|DeepEqual$|Convert(To|From)$|(auto)?Convert_)|(To|From)Hub$`)
	// These take any value, and compare, log, fill or store it.
	readsNothing = regexp.MustCompile(
		`Equal|Diff$|Derivative$|^(Info|Warn|Debug|Error|Fatal|Print|Log|With|Trace|Any$|Event|Annotated|Wrap|` +
			`Invalid$|Duplicate$|NotSupported$|KObj|Unmarshal|Decode|FromUnstructured|TypeOf$|Add|Enqueue|[eE]nqueue|` +
			`Update|Delete|Store$|Sort|Slice)|KeyFunc$|^Accessor$`)
	encodes = regexp.MustCompile(`(?i)encode|marshal|tounstructured|^print|^convert$`)
)

// reads collects what the program reads, each by the end of the route that leads to it.
type reads struct {
	*Checker
	fields map[*apitype.Field][]apitype.Route // those that end in the field
	wholes map[*apitype.Field][]wholeRead     // the same, for all that is below it
	types  map[types.Type]token.Pos           // what is read whole, wherever it stands
	copied map[*apitype.Field]bool            // stored in another field, so read under that one's route too
	used   map[*apitype.Field]bool            // read by code other than the API's own methods
	built  map[*apitype.Field]bool            // filled in an object that the program makes
}

type wholeRead struct {
	route apitype.Route
	at    token.Pos
}

// NeverRead finds the spec fields that no code reads, in the user's own kinds that a controller is built For.
// In a program that builds none, a kind counts if the program reads its spec and never makes one: a copy of
// another project's types is filled in for that project to read.
func (c *Checker) NeverRead(isUsers func(*types.Package) bool) {
	r := reads{
		c, map[*apitype.Field][]apitype.Route{}, map[*apitype.Field][]wholeRead{}, map[types.Type]token.Pos{},
		map[*apitype.Field]bool{}, map[*apitype.Field]bool{}, map[*apitype.Field]bool{},
	}
	for _, fn := range c.Functions {
		if outer := outermost(fn); !c.InTest(fn) && !c.Generated(fn) && !copies.MatchString(outer.Name()) {
			r.add(fn, outer.Signature.Recv() == nil ||
				!slices.ContainsFunc(c.API.Fields(outer.Signature.Recv().Type()), isBelowKind))
		}
	}
	for _, kind := range c.API.Kinds {
		for _, spec := range c.API.Fields(kind.Type()) {
			seemsReconciled := !c.HasController() && r.used[spec] && !r.built[spec] && !isSpoke(kind)
			if spec.JSON == "spec" && isUsers(kind.Pkg()) && (c.Reconciles(kind) || seemsReconciled) {
				r.reportBelow(kind, apitype.Route{spec})
			}
		}
	}
}

// isSpoke reports whether a kind converts to another version, in which it is then read.
func isSpoke(kind *apitype.Kind) bool {
	method, _, _ := types.LookupFieldOrMethod(kind.Type(), true, nil, "ConvertTo")
	return method != nil
}

func isBelowKind(f *apitype.Field) bool { return f.Kind != nil }

// reader records that some fields are read, one below the other, in a value.
type reader func(in ssa.Value, fields ...*apitype.Field)

func (r reads) add(fn *ssa.Function, outsideAPI bool) {
	read := func(in ssa.Value, fields ...*apitype.Field) {
		for i, f := range fields {
			if f == nil || f.Kind == nil {
				return
			}
			r.used[f] = r.used[f] || outsideAPI
			for _, above := range r.Routes(in) {
				r.fields[f] = append(r.fields[f], slices.Concat(above, fields[:i+1]))
			}
		}
	}
	for instr := range flow.Instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.Field:
			if isUsed(instr) {
				read(instr.X, r.API.Field(instr.X.Type(), instr.Field))
			}
		case *ssa.FieldAddr:
			f := r.API.Field(instr.X.Type(), instr.Field)
			if isRead(instr) {
				read(instr.X, f)
			}
			if made, ok := instr.X.(*ssa.Alloc); ok && startsEmpty(made) && outsideAPI &&
				(!isRead(instr) || r.isEnsuredIn(instr) && !r.IsDecoded(made)) {
				r.built[f] = true
			}
		case *ssa.Store:
			// What is stored in a field of an object, or of a copy of one, is then read by that field's route.
			if to := r.Routes(instr.Addr); len(to) > 0 && len(to[0]) > 0 &&
				r.API.Field(apitype.Inner(instr.Val.Type()), 0) != nil {
				r.noteCopy(instr.Val)
			}
		case *ssa.ChangeType: // its fields are read under other names
			if r.API.Field(instr.Type(), 0) != r.API.Field(instr.X.Type(), 0) {
				r.addWhole(instr.X, instr.Pos())
			}
		case *ssa.MakeInterface:
			if isReadWhole(instr, map[ssa.Value]bool{}) {
				r.addWhole(instr.X, positionOf(instr))
			}
		case ssa.CallInstruction:
			r.addCall(instr, read)
		}
	}
}

// isEnsuredIn reports whether a writing accessor is called on the struct at an address.
func (r reads) isEnsuredIn(address ssa.Value) bool {
	return slices.ContainsFunc(*address.Referrers(), func(user ssa.Instruction) bool {
		_, isCall := user.(*ssa.Call)
		return isCall && r.written(user) == address
	})
}

// noteCopy notes that a value's fields may be read by another route than their own.
func (r reads) noteCopy(v ssa.Value) {
	if made, ok := v.(*ssa.Alloc); ok && startsEmpty(made) {
		return
	}
	for _, f := range r.API.Fields(apitype.Inner(v.Type())) {
		r.copied[f] = true
	}
}

func (r reads) addCall(instr ssa.CallInstruction, read reader) {
	call := instr.Common()
	name, callee := flow.CalleeName(call), call.StaticCallee()
	if result := instr.Value(); result != nil && isUsed(result) {
		for _, method := range r.Callees(call) {
			r.addAccessor(call, method, read)
		}
	}
	if callee == nil || readsNothing.MatchString(name) || isLibraryOfKubernetes(callee) {
		return
	}
	// Code that is not at hand may read all that it is given. A generic function sees a type argument as an interface.
	code := cmp.Or(callee.Origin(), callee)
	for i, arg := range call.Args {
		if code.Blocks == nil || i >= len(code.Params) ||
			!types.Identical(arg.Type(), code.Params[i].Type()) && code != callee &&
				isReadWhole(code.Params[i], map[ssa.Value]bool{}) {
			r.addWhole(arg, instr.Pos())
		}
	}
}

func isLibraryOfKubernetes(fn *ssa.Function) bool {
	if fn.Object() == nil || fn.Object().Pkg() == nil {
		return true
	}
	path := fn.Object().Pkg().Path()
	return apitype.IsBuiltIn(path) || path == "slices" || path == "maps" || path == "cmp"
}

var accessor = regexp.MustCompile(`^(Get|Has|Ensure)(.+?)(OrZero)?$`)

// addAccessor counts the call of a generated getter, since its own code does not count.
func (r reads) addAccessor(call *ssa.CallCommon, method *ssa.Function, read reader) {
	m := accessor.FindStringSubmatch(method.Name())
	if m == nil || method.Signature.Recv() == nil || !r.Generated(method) {
		return
	}
	route, receiver := r.API.Named(method.Signature.Recv().Type(), m[2]), call.Value
	if !call.IsInvoke() && len(call.Args) > 0 {
		receiver = call.Args[0]
	}
	// That a struct is there may be all that it has to say.
	if route == nil ||
		m[1] == "Has" && r.API.Field(route.Last().Type(), 0) == nil && !isEmptyStruct(route.Last().Type()) {
		return
	}
	if made, ok := receiver.(*ssa.Alloc); ok && m[1] == "Ensure" && startsEmpty(made) {
		r.built[route.Last()] = true
	}
	read(receiver, route...)
}

func isEmptyStruct(t types.Type) bool {
	s, ok := apitype.Deref(t).Underlying().(*types.Struct)
	return ok && s.NumFields() == 0
}

// addWhole notes that all of a value is read, by code at that position.
func (r reads) addWhole(v ssa.Value, at token.Pos) {
	if load, ok := v.(*ssa.UnOp); ok && isLiteral(load.X) {
		v = load.X
	}
	if isLiteral(v) {
		r.addStored(v, at)
		return
	}
	for _, route := range r.Routes(v) {
		if len(route) == 0 {
			r.addType(v.Type(), at)
		} else {
			r.wholes[route.Last()] = append(r.wholes[route.Last()], wholeRead{route, at})
		}
	}
}

func (r reads) addStored(address ssa.Value, at token.Pos) {
	for _, user := range *address.Referrers() {
		switch user := user.(type) {
		case *ssa.FieldAddr:
			r.addStored(user, at)
		case *ssa.Store:
			if user.Addr == address && user.Val != address {
				r.addWhole(user.Val, at)
			}
		}
	}
}

func (r reads) addType(t types.Type, at token.Pos) {
	t = apitype.Inner(t)
	if _, known := r.types[t]; known {
		return
	}
	r.types[t] = at
	for _, f := range r.API.Fields(t) {
		if f.Exported() || f.Embedded() {
			r.wholes[f] = append(r.wholes[f], wholeRead{apitype.Route{f}, at})
			r.addType(f.Type(), at)
		}
	}
}

// leadsTo reports whether what is read at the end of one route may be what stands at the end of a whole one.
func (r reads) leadsTo(end, route apitype.Route) bool {
	for i, j := len(end)-1, len(route)-1; i >= 0 && j >= 0; i, j = i-1, j-1 {
		if end[i] != route[j] {
			return false
		}
		if r.copied[end[i]] {
			break
		}
	}
	return true
}

// readWhole returns where all at the end of a route is read.
func (r reads) readWhole(route apitype.Route) (at token.Pos, found bool) {
	for _, whole := range r.wholes[route.Last()] {
		if r.leadsTo(whole.route, route) {
			return whole.at, true
		}
	}
	// A struct that was copied may be read whole under any other name.
	t := apitype.Inner(route.Last().Type())
	if first := r.API.Field(t, 0); first != nil && r.copied[first] {
		for f, wholes := range r.wholes {
			if types.Identical(apitype.Inner(f.Type()), t) {
				return wholes[0].at, true
			}
		}
	}
	return token.NoPos, false
}

func (r reads) reportBelow(kind *apitype.Kind, above apitype.Route) {
	t := apitype.Inner(above.Last().Type())
	if selfCoded, _, _ := types.LookupFieldOrMethod(t, true, nil, "UnmarshalJSON"); selfCoded != nil {
		return
	}
	if at, whole := r.readWhole(above); whole {
		if len(above) == 1 {
			r.GaveUp = append(r.GaveUp, GaveUp{kind, at})
		}
		return
	}
	for _, f := range r.API.Fields(t) {
		route := append(slices.Clip(above), f)
		_, whole := r.readWhole(route)
		switch {
		case !f.Own() || !f.OnWire() || slices.Contains(above, f):
		// Another project's type.
		case f.Pkg() != kind.Pkg() && r.fileOf(f.Pos()) == nil && f.Pkg() != above.Last().Pkg():
		case whole:
		case f.Inline ||
			slices.ContainsFunc(r.fields[f], func(end apitype.Route) bool { return r.leadsTo(end, route) }):
			r.reportBelow(kind, route)
		default:
			r.report(Problem{
				Rule: finding.NeverRead, At: span{f.Pos(), f.Pos() + token.Pos(len(f.Name()))},
				Subject: typeName(t) + f.Name(),
				Kind:    kind.TypeName, Path: route.String(), Witness: func() string {
					return r.API.WitnessWith(route, r.Text)
				},
				Message: fmt.Sprintf("no code reads %s, so what users declare there never takes effect; use it, "+
					"or remove it from the API", route),
			}, f)
		}
	}
}

func typeName(t types.Type) string {
	if name := nameOf(t); name != nil {
		return name.Name() + "."
	}
	return ""
}

type span struct{ from, to token.Pos }

func (s span) Pos() token.Pos { return s.from }
func (s span) End() token.Pos { return s.to }
