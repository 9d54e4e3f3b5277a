// Package flow decides whether a legal object can reach a place in the code with
// one of its fields unset.
//
// It walks the control flow backwards from that place, supposing that the value is
// nil, and collects what each branch on the way must have found. A way ends where
// that cannot all be true: at a check, an assignment, or an earlier use. It goes on
// into callers, and a way that gets to where the object came from is a finding.
// Whatever it cannot follow ends the way too, so doubt never gives a finding.
package flow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// A Program is the packages whose code is at hand. It is not safe for concurrent use.
type Program struct {
	API *apitype.API
	// Functions has all that have a body, closures included, in the order of the source.
	Functions []*ssa.Function
	// Settled holds the fields that a defaulter fills or a validating webhook
	// demands, by a key that means the same in every process.
	Settled map[string]bool
	// Judge, if it is set, decides in place of the markers whether a legal object is
	// like that, unless it has no schema for the kind. It may set the Witness.
	Judge func(*Unset) (legal, known bool)

	fset      *token.FileSet
	generated map[*token.File]bool
	forTests  map[*token.File]bool
	imported  func(*types.Func) *Summary
	whole     bool

	methods map[string][]*ssa.Function // by name
	// values has the functions that are passed or stored, by signature, and called says
	// which signatures the program calls through a value.
	values  typeutil.Map
	called  typeutil.Map
	callers map[*ssa.Function][]ssa.Instruction
	holders map[*apitype.Field][]*ssa.Store
	roles   roles

	refusedFields     map[*apitype.Field]bool
	refusedParameters map[ssa.Value]bool

	roots, paths map[ssa.Value]*path
	callees      map[*ssa.CallCommon][]*ssa.Function
	choices      map[*ssa.Function][]Choice
	aliases      map[*ssa.Function]*Alias
	implications map[*ssa.Function][]Implication
	sets         map[*ssa.Function]map[string]bool
}

// A Package is one whose source is at hand.
type Package struct {
	Types *types.Package
	Files []*ast.File
	Info  *types.Info
}

// New builds the code of the packages. imported tells of the functions of others,
// and may return nil. It is nil itself where the packages are the whole program.
func New(fset *token.FileSet, pkgs []Package, api *apitype.API, imported func(*types.Func) *Summary) *Program {
	p := &Program{
		API: api, Settled: map[string]bool{}, fset: fset, generated: map[*token.File]bool{},
		forTests: map[*token.File]bool{}, imported: imported,
		methods: map[string][]*ssa.Function{}, callers: map[*ssa.Function][]ssa.Instruction{},
		holders: map[*apitype.Field][]*ssa.Store{},
		roots:   map[ssa.Value]*path{}, paths: map[ssa.Value]*path{}, callees: map[*ssa.CallCommon][]*ssa.Function{},
		refusedFields: map[*apitype.Field]bool{}, refusedParameters: map[ssa.Value]bool{},
		roles:   roles{map[types.Type]bool{}, map[types.Type]bool{}, map[string]bool{}, map[*apitype.Field]bool{}},
		choices: map[*ssa.Function][]Choice{},
		aliases: map[*ssa.Function]*Alias{}, implications: map[*ssa.Function][]Implication{},
		sets: map[*ssa.Function]map[string]bool{},
	}
	if p.whole = imported == nil; p.whole {
		p.imported = func(*types.Func) *Summary { return nil }
	}
	code := ssa.NewProgram(fset, 0)
	for _, pkg := range pkgs {
		code.CreatePackage(pkg.Types, pkg.Files, pkg.Info, false)
	}
	for _, pkg := range pkgs {
		for _, dep := range pkg.Types.Imports() {
			if code.Package(dep) == nil {
				code.CreatePackage(dep, nil, nil, false)
			}
		}
	}
	for _, pkg := range pkgs {
		built := code.Package(pkg.Types)
		built.Build()
		helpers := namedForTests.MatchString(pkg.Types.Path()) &&
			slices.ContainsFunc(pkg.Files, func(f *ast.File) bool {
				return !p.isTestFile(f.FileStart) && importsTesting(f)
			})
		p.add(built.Func("init"))
		for _, file := range pkg.Files {
			p.generated[fset.File(file.FileStart)] = ast.IsGenerated(file)
			p.forTests[fset.File(file.FileStart)] = helpers || importsTesting(file) || p.isTestFile(file.FileStart)
			for _, decl := range file.Decls {
				if d, ok := decl.(*ast.FuncDecl); ok {
					p.add(code.FuncValue(pkg.Info.Defs[d.Name].(*types.Func)))
				}
			}
		}
	}
	for _, pass := range []func(*ssa.Function){p.noteValues, p.link, p.noteRoles, p.noteRefusals} {
		for _, fn := range p.Functions {
			if !p.InTest(fn) {
				pass(fn)
			}
		}
	}
	p.settle()
	return p
}

func (p *Program) add(fn *ssa.Function) {
	if fn == nil || fn.Blocks == nil {
		return
	}
	if p.Functions = append(p.Functions, fn); fn.Signature.Recv() != nil && !p.InTest(fn) {
		p.methods[fn.Name()] = append(p.methods[fn.Name()], fn)
	}
	for _, closure := range fn.AnonFuncs {
		p.add(closure)
	}
}

// Generated reports whether a function is in a generated file.
func (p *Program) Generated(fn *ssa.Function) bool { return p.generated[p.fset.File(fn.Pos())] }

// InTest reports whether a function is in a test file, or in a file or package of test helpers.
func (p *Program) InTest(fn *ssa.Function) bool { return p.forTests[p.fset.File(fn.Pos())] }

// InTestFile reports whether a function is in a _test.go file.
func (p *Program) InTestFile(fn *ssa.Function) bool { return p.isTestFile(fn.Pos()) }

func (p *Program) isTestFile(pos token.Pos) bool {
	file := p.fset.File(pos)
	return file != nil && strings.HasSuffix(file.Name(), "_test.go")
}

var (
	testLibrary = regexp.MustCompile(
		`^"(testing"|github.com/onsi/|github.com/stretchr/testify/|sigs.k8s.io/e2e-framework/)`)
	namedForTests = regexp.MustCompile(`/(test|e2e)`)
)

func importsTesting(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool {
		return testLibrary.MatchString(i.Path.Value)
	})
}

// Instructions yields all of a function's.
func Instructions(fn *ssa.Function) iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, block := range fn.Blocks {
			for _, instr := range block.Instrs {
				if !yield(instr) {
					return
				}
			}
		}
	}
}

// taken yields the functions that an instruction takes as values, without calling them.
func taken(instr ssa.Instruction) iter.Seq[*ssa.Function] {
	return func(yield func(*ssa.Function) bool) {
		if _, ok := instr.(*ssa.MakeClosure); ok {
			return
		}
		call, isCall := instr.(ssa.CallInstruction)
		for _, operand := range instr.Operands(nil) {
			if fn := functionOf(*operand); fn != nil && (!isCall || operand != &call.Common().Value) && !yield(fn) {
				return
			}
		}
	}
}

// isPlain reports whether all that a function works on is in its arguments.
func isPlain(fn *ssa.Function) bool {
	return len(fn.Params) > 0 && len(fn.FreeVars) == 0 && fn.Signature.Recv() == nil
}

func isThroughValue(call *ssa.CallCommon) bool {
	_, builtin := call.Value.(*ssa.Builtin)
	return !builtin && !call.IsInvoke() && functionOf(call.Value) == nil
}

func (p *Program) noteValues(fn *ssa.Function) {
	for instr := range Instructions(fn) {
		if call, ok := instr.(ssa.CallInstruction); ok && isThroughValue(call.Common()) {
			p.called.Set(call.Common().Signature(), true)
		}
		for value := range taken(instr) {
			if alike, _ := p.values.At(value.Signature).([]*ssa.Function); isPlain(value) &&
				!slices.Contains(alike, value) {
				p.values.Set(value.Signature, append(alike, value))
			}
		}
	}
}

// link notes what fn calls, what it takes as a value, and what it puts in holders.
func (p *Program) link(fn *ssa.Function) {
	for instr := range Instructions(fn) {
		switch instr := instr.(type) {
		case ssa.CallInstruction:
			for _, callee := range p.Callees(instr.Common()) {
				p.callers[callee] = append(p.callers[callee], instr)
			}
		case *ssa.Store:
			if at, ok := instr.Addr.(*ssa.FieldAddr); ok {
				if s := (step{field: p.API.Field(at.X.Type(), at.Field)}); s.isHolder() {
					p.holders[s.field] = append(p.holders[s.field], instr)
				}
			}
		}
		for value := range taken(instr) {
			if !isPlain(value) || p.called.At(value.Signature) == nil { // else its calls are known
				p.callers[value] = append(p.callers[value], instr)
			}
		}
	}
}

// functionOf returns the declared function that a value is, or nil.
func functionOf(v ssa.Value) *ssa.Function {
	if closure, ok := v.(*ssa.MakeClosure); ok {
		v = closure.Fn
	}
	fn, ok := v.(*ssa.Function)
	if !ok {
		return nil
	}
	if declared, ok := fn.Object().(*types.Func); ok { // it may be a method value, or an instance
		return cmp.Or(fn.Prog.FuncValue(declared.Origin()), fn)
	}
	return fn
}

// staticCallee returns nil unless the call's arguments are the callee's parameters.
func staticCallee(call *ssa.CallCommon) *ssa.Function {
	if closure, ok := call.Value.(*ssa.MakeClosure); call.IsInvoke() ||
		ok && closure.Fn.(*ssa.Function).Parent() == nil {
		return nil
	}
	return functionOf(call.Value)
}

// Callees returns what a call may run. For an interface, that is the methods at hand,
// and for a value, the functions of its signature.
func (p *Program) Callees(call *ssa.CallCommon) []*ssa.Function {
	callees, known := p.callees[call]
	if known {
		return callees
	}
	if fn := functionOf(call.Value); fn != nil && !call.IsInvoke() {
		callees = []*ssa.Function{fn}
	} else if isThroughValue(call) {
		callees, _ = p.values.At(call.Signature()).([]*ssa.Function)
	} else if face, ok := call.Value.Type().Underlying().(*types.Interface); ok && call.IsInvoke() {
		for _, method := range p.methods[call.Method.Name()] {
			if types.Implements(types.NewPointer(apitype.Deref(method.Signature.Recv().Type())), face) {
				callees = append(callees, method)
			}
		}
	}
	p.callees[call] = callees
	return callees
}
