package flow

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// A Summary is what callers need to know of a function. It is an analysis fact.
type Summary struct {
	Alias        *Alias
	Choices      []Choice
	Implications []Implication
	Sets         []string // see setsOf
	Generated    bool
}

// AFact makes it an analysis.Fact.
func (*Summary) AFact() {}

// A ParamPath is a parameter, or a field below one.
type ParamPath struct {
	Parameter int   // the receiver is 0
	Fields    []int // indices
}

// An Alias says that a function returns the value at a place, as a getter does.
type Alias struct {
	ParamPath ParamPath
	NeverNil  bool // it has something else to return if that is nil
	// NilIfUnreachable says that it returns nil if something on the way there is.
	NilIfUnreachable bool
	// DefaultItems says that what it returns otherwise is a list with items.
	DefaultItems bool
}

// A Choice is one of several places whose value a function may return.
type Choice struct {
	ParamPath ParamPath
	IsSet     bool // it is only chosen if it is not nil
}

// Summarize returns nil for a function of which there is nothing to tell.
func (p *Program) Summarize(fn *ssa.Function) *Summary {
	s := &Summary{
		Alias: p.aliasOf(fn), Choices: p.choicesOf(fn), Sets: slices.Sorted(maps.Keys(p.setsOf(fn))),
		Generated: p.Generated(fn),
	}
	if s.Implications, _ = p.implicationsOf(fn); s.Alias == nil &&
		len(s.Choices)+len(s.Implications)+len(s.Sets) == 0 && !s.Generated {
		return nil
	}
	return s
}

// importedSummary returns nil for a function that is at hand, or unknown.
func (p *Program) importedSummary(fn *ssa.Function) *Summary {
	if declared, ok := fn.Object().(*types.Func); ok && fn.Blocks == nil {
		return p.imported(declared)
	}
	return nil
}

// IsGenerated reports whether a function of any package is known to be generated.
func (p *Program) IsGenerated(declared *types.Func) bool {
	s := p.imported(declared)
	return p.generated[p.fset.File(declared.Pos())] || s != nil && s.Generated
}

// resolve returns the caller's path for a place of the callee, or nil.
func (p *Program) resolve(call *ssa.Call, callee *ssa.Function, place ParamPath) *path {
	args, parameters := arguments(&call.Call), parameterTypes(callee)
	if len(args) != len(parameters) || len(place.Fields) == 0 && p.neverNil(args[place.Parameter]) {
		return nil
	}
	at, t := p.pathOf(args[place.Parameter]), parameters[place.Parameter]
	for _, index := range place.Fields {
		f := p.API.Field(t, index)
		if f == nil {
			return nil
		}
		at, t = at.child(step{field: f}), f.Type()
	}
	return at
}

func parameterTypes(fn *ssa.Function) (all []types.Type) {
	if receiver := fn.Signature.Recv(); receiver != nil {
		all = append(all, receiver.Type())
	}
	for v := range fn.Signature.Params().Variables() {
		all = append(all, v.Type())
	}
	return all
}

func (p *Program) placeOf(fn *ssa.Function, at *path) (ParamPath, bool) {
	parameter, _ := at.root.(*ssa.Parameter)
	place := ParamPath{Parameter: slices.Index(fn.Params, parameter)}
	if place.Parameter < 0 {
		return place, false
	}
	t := parameter.Type()
	for _, s := range at.steps() {
		index := slices.Index(p.API.Fields(t), s.field)
		if index < 0 {
			return place, false
		}
		place.Fields, t = append(place.Fields, index), s.field.Type()
	}
	return place, true
}

// resultOf returns the path that a call's result is another name for, or nil.
func (p *Program) resultOf(call *ssa.Call) (*path, *Alias) {
	name, args := CalleeName(&call.Call), arguments(&call.Call)
	callee := staticCallee(&call.Call)
	switch {
	case len(args) == 1 && (name == "DeepCopy" || name == "DeepCopyObject"):
		return p.pathOf(args[0]), &Alias{}
	case len(args) == 1 && (name == "GetLabels" || name == "GetAnnotations") && (callee == nil || callee.Blocks == nil):
		if at := p.metadataOf(args[0], name[len("Get"):]); at != nil {
			return at, &Alias{}
		}
		return nil, nil
	case callee == nil:
		return nil, nil
	case len(args) == 2 && strings.HasSuffix(name, "Deref") && callee.Blocks == nil: // as in k8s.io/utils/ptr
		return p.pathOf(args[0]), &Alias{NeverNil: true}
	}
	if alias := p.aliasOf(callee); alias != nil {
		if at := p.resolve(call, callee, alias.ParamPath); at != nil {
			return at, alias
		}
	}
	return nil, nil
}

// Getter returns the field that a call of GetF returns, or nil for any other call.
func (p *Program) Getter(call *ssa.Call) *apitype.Field {
	if at, _ := p.resultOf(call); at != nil && at.field != nil && at.field.Tagged &&
		CalleeName(&call.Call) == "Get"+at.field.Name() {
		return at.field
	}
	return nil
}

// MayGiveDefaultItems reports whether a call is of a list's getter, whose default has items, where nothing shows
// that the list is set.
func (p *Program) MayGiveDefaultItems(call *ssa.Call) bool {
	_, alias := p.resultOf(call)
	return p.Getter(call) != nil && alias.DefaultItems && !p.ShownSet(call, call)
}

func (p *Program) aliasOf(fn *ssa.Function) *Alias {
	if s := p.importedSummary(fn); s != nil {
		return s.Alias
	}
	alias, known := p.aliases[fn]
	if !known && fn.Signature.Results().Len() == 1 {
		p.aliases[fn] = nil // ends a recursion
		alias = p.findAlias(fn)
		p.aliases[fn] = alias
	}
	return alias
}

func (p *Program) findAlias(fn *ssa.Function) *Alias {
	t := fn.Signature.Results().At(0).Type()
	if apitype.Inner(t) == t && p.API.Field(t, 0) == nil { // a scalar or an interface
		return nil
	}
	alias, returns := &Alias{}, returnsOf(fn)
	var at *path
	for _, ret := range returns {
		v := ret.Results[0]
		if k, ok := v.(*ssa.Const); ok {
			alias.NilIfUnreachable = alias.NilIfUnreachable || k.IsNil()
		} else if place, ok := p.placeOf(fn, p.pathOf(v)); ok && (at == nil || at == p.pathOf(v)) {
			at, alias.ParamPath = p.pathOf(v), place
			if call, ok := v.(*ssa.Call); ok {
				_, inner := p.resultOf(call)
				alias.NilIfUnreachable = alias.NilIfUnreachable || inner != nil && inner.NilIfUnreachable
			}
		} else if list, literal := v.(*ssa.Slice); ok || !literal && !p.neverNil(v) {
			return nil
		} else if literal {
			array, _ := apitype.Deref(list.X.Type()).(*types.Array)
			alias.DefaultItems = alias.DefaultItems || array != nil && array.Len() > 0
		}
	}
	if at == nil {
		return nil
	}
	alias.NeverNil = !alias.NilIfUnreachable && !slices.ContainsFunc(returns, func(ret *ssa.Return) bool {
		v := ret.Results[0]
		return !p.neverNil(v) && p.newSearch(functionEntry).before(ret, state{want: p.pathOf(v)})
	})
	return alias
}

// choicesAt returns what a call's result may be another name for.
func (p *Program) choicesAt(call *ssa.Call) (all []choice) {
	if callee := staticCallee(&call.Call); callee != nil {
		for _, c := range p.choicesOf(callee) {
			if at := p.resolve(call, callee, c.ParamPath); at != nil && at.root != call {
				all = append(all, choice{at, c.IsSet})
			}
		}
	}
	return all
}

// choicesOf tells of a function such as one that falls back to a deprecated field.
func (p *Program) choicesOf(fn *ssa.Function) []Choice {
	if s := p.importedSummary(fn); s != nil {
		return s.Choices
	}
	found, known := p.choices[fn]
	if results := fn.Signature.Results(); known || results.Len() != 1 || !apitype.IsNilable(results.At(0).Type()) {
		return found
	}
	p.choices[fn] = nil // ends a recursion
	for _, ret := range returnsOf(fn) {
		values := ret.Results
		if phi, ok := values[0].(*ssa.Phi); ok {
			values = phi.Edges
		}
		for _, v := range values {
			if place, ok := p.placeOf(fn, p.pathOf(v)); ok && len(place.Fields) > 0 {
				found = append(found, Choice{place, !p.newSearch(functionEntry).before(ret, state{want: p.pathOf(v)})})
			}
		}
	}
	p.choices[fn] = found
	return found
}
