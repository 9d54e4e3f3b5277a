package rules

import (
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

var (
	// What only carries a value to another version or copy does not make it take effect.
	copies = regexp.MustCompile(`^(DeepCopy|DeepEqual$|Convert(To|From)$|(auto)?Convert_)|(To|From)Hub$`)
	// These take any value, and compare, log, fill or store it.
	readsNothing = regexp.MustCompile(`Equal|Diff$|Derivative$|^(Info|Warn|Debug|Error|Fatal|Print|Log|With|Trace|Any$|Event|Annotated|Wrap|Invalid$|Duplicate$|NotSupported$|KObj|Unmarshal|Decode|FromUnstructured|TypeOf$|Add|Enqueue|[eE]nqueue|Update|Delete|Store$|Sort|Slice)|KeyFunc$|^Accessor$`)
	encodes      = regexp.MustCompile(`(?i)encode|marshal|tounstructured|^print|^convert$`)
)

// reads collects the fields that the program reads.
type reads struct {
	*Checker
	fields map[*apitype.Field]bool
	wholes map[types.Type]bool
	used   map[*apitype.Field]bool // read by code other than the API's own methods
	built  map[*apitype.Field]bool // filled in an object that the program makes
}

// NeverRead finds the spec fields that no code reads, in the user's own kinds. A kind that
// no controller is built For counts if the program reads its spec and never makes one: a
// copy of another project's types is filled in for that project to read.
func (c *Checker) NeverRead(isUsers func(*types.Package) bool) {
	r := reads{c, map[*apitype.Field]bool{}, map[types.Type]bool{}, map[*apitype.Field]bool{}, map[*apitype.Field]bool{}}
	for _, fn := range c.Functions {
		if outer := outermost(fn); !c.InTest(fn) && !c.Generated(fn) && !copies.MatchString(outer.Name()) {
			r.add(fn, outer.Signature.Recv() == nil || !slices.ContainsFunc(c.API.Fields(outer.Signature.Recv().Type()), isBelowKind))
		}
	}
	for _, kind := range c.API.Kinds {
		for _, spec := range c.API.Fields(kind.Type()) {
			if spec.JSON == "spec" && isUsers(kind.Pkg()) && (c.Reconciles(kind) || r.used[spec] && !r.built[spec] && !isSpoke(kind)) {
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

func (r reads) add(fn *ssa.Function, outsideAPI bool) {
	read := func(f *apitype.Field) {
		if f != nil {
			r.fields[f], r.used[f] = true, r.used[f] || outsideAPI
		}
	}
	for instr := range flow.Instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.Field:
			read(r.API.Field(instr.X.Type(), instr.Field))
		case *ssa.FieldAddr:
			if isRead(instr) {
				read(r.API.Field(instr.X.Type(), instr.Field))
			} else if made, ok := instr.X.(*ssa.Alloc); ok && startsEmpty(made) && outsideAPI {
				r.built[r.API.Field(instr.X.Type(), instr.Field)] = true
			}
		case *ssa.ChangeType: // its fields are read under other names
			if r.API.Field(instr.Type(), 0) != r.API.Field(instr.X.Type(), 0) {
				r.addWhole(instr.X.Type())
			}
		case *ssa.MakeInterface:
			if isReadWhole(instr, map[ssa.Value]bool{}) {
				r.addWhole(instr.X.Type())
			}
		case ssa.CallInstruction:
			r.addCall(instr.Common(), read)
		}
	}
}

// startsEmpty reports whether a variable is built field by field, and is no copy of a value from elsewhere.
func startsEmpty(v *ssa.Alloc) bool {
	return !slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
		store, ok := user.(*ssa.Store)
		return ok && store.Addr == v
	})
}

// isSliced reports whether an array is there to be a slice, as that of variadic arguments is.
func isSliced(array *ssa.Alloc) bool {
	return slices.ContainsFunc(*array.Referrers(), func(user ssa.Instruction) bool {
		_, ok := user.(*ssa.Slice)
		return ok
	})
}

// isRead reports whether a field's address serves for more than assigning to it.
func isRead(address *ssa.FieldAddr) bool {
	return slices.ContainsFunc(*address.Referrers(), func(user ssa.Instruction) bool {
		if inner, ok := user.(*ssa.FieldAddr); ok {
			return isRead(inner)
		}
		store, ok := user.(*ssa.Store)
		return !ok || store.Addr != address
	})
}

func (r reads) addCall(call *ssa.CallCommon, read func(*apitype.Field)) {
	name, callee := flow.CalleeName(call), call.StaticCallee()
	if field, ok := accessed(name); ok && callee == nil && call.IsInvoke() {
		for _, method := range r.Callees(call) {
			r.addAccessor(method, field, read)
		}
	} else if ok && callee != nil {
		r.addAccessor(callee, field, read)
	}
	// Code that is not at hand may read all that it is given, and so may a generic function.
	if callee != nil && (callee.Blocks == nil || len(callee.TypeArgs()) > 0) && !readsNothing.MatchString(name) && !isLibraryOfKubernetes(callee) {
		for _, arg := range call.Args {
			r.addWhole(arg.Type())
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

func accessed(method string) (field string, ok bool) {
	for _, verb := range []string{"Get", "Has", "Ensure"} {
		if field, ok = strings.CutPrefix(method, verb); ok {
			return strings.TrimSuffix(field, "OrZero"), true
		}
	}
	return "", false
}

// addAccessor counts the call of a generated getter, since its own code does not count.
func (r reads) addAccessor(method *ssa.Function, name string, read func(*apitype.Field)) {
	if method.Signature.Recv() == nil || !r.Generated(method) {
		return
	}
	for _, f := range r.API.Named(method.Signature.Recv().Type(), name) {
		read(f)
	}
}

// isReadWhole reports whether a value in an interface may get to code that reads it
// by reflection. One with methods, such as client.Object, is read only by an encoder.
func isReadWhole(v ssa.Value, seen map[ssa.Value]bool) bool {
	if seen[v] {
		return false
	}
	seen[v] = true
	face, _ := apitype.Inner(v.Type()).Underlying().(*types.Interface)
	hasMethods := face != nil && face.NumMethods() > 0
	return slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case ssa.CallInstruction:
			name := flow.CalleeName(user.Common())
			if hasMethods {
				return encodes.MatchString(name) && !strings.Contains(strings.ToLower(name), "unmarshal")
			}
			return !readsNothing.MatchString(name)
		case *ssa.ChangeInterface, *ssa.Phi, *ssa.Slice:
			return isReadWhole(user.(ssa.Value), seen)
		case *ssa.Store:
			if item, ok := user.Addr.(*ssa.IndexAddr); ok {
				if arguments, ok := item.X.(*ssa.Alloc); ok && isSliced(arguments) {
					return isReadWhole(arguments, seen)
				}
			}
		case *ssa.IndexAddr, *ssa.BinOp, *ssa.TypeAssert:
			return false
		}
		return !hasMethods
	})
}

func (r reads) addWhole(t types.Type) {
	if t = apitype.Inner(t); !r.wholes[t] {
		r.wholes[t] = true
		for _, f := range r.API.Fields(t) {
			if f.Exported() || f.Embedded() {
				r.fields[f] = true
				r.addWhole(f.Type())
			}
		}
	}
}

func (r reads) reportBelow(kind *apitype.Kind, above apitype.Route) {
	t := apitype.Inner(above.Last().Type())
	if selfCoded, _, _ := types.LookupFieldOrMethod(t, true, nil, "UnmarshalJSON"); selfCoded != nil {
		return
	}
	for _, f := range r.API.Fields(t) {
		route := append(slices.Clip(above), f)
		switch {
		case !f.Own() || !f.OnWire() || slices.Contains(above, f) || r.seen[problemKey{finding.NeverRead, f.Pos(), ""}]:
		case f.Pkg() != kind.Pkg() && r.fileOf(f.Pos()) == nil && f.Pkg() != above.Last().Pkg(): // another project's type
		case r.fields[f] || f.Inline:
			r.reportBelow(kind, route)
		default:
			r.report(Problem{
				Rule: finding.NeverRead, At: span{f.Pos(), f.Pos() + token.Pos(len(f.Name()))}, Subject: typeName(t) + f.Name(),
				Kind: kind.TypeName, Path: route.String(), Witness: func() string { return r.API.WitnessWith(route, r.Text) },
				Message: fmt.Sprintf("no code reads %s, so what users declare there never takes effect; use it, or remove it from the API", route),
			}, f)
		}
		r.seen[problemKey{finding.NeverRead, f.Pos(), ""}] = true // a type may be in several places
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
