package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Rule is one CEL rule, with what its syntax tree says.
type Rule struct {
	apiextensionsv1.ValidationRule
	Mentions
	// Transition says that it compares a value with the one that it replaces.
	Transition bool

	tree      ast.Expr // nil if it does not parse
	paths     map[int64]Path
	validator func() *cel.Validator
}

// Mentions is what a constraint looks at, and what it compares that with.
type Mentions struct {
	Reads     []Read
	Constants []Value
	Patterns  []string
}

// Read is a place that a constraint looks at.
type Read struct {
	Path Path
	// Presence says that it only asks whether the place is set.
	Presence bool
	// Shallow says that it only counts or lists the items or members there.
	Shallow bool
}

// Add appends more mentions.
func (m *Mentions) Add(more Mentions) {
	m.Reads, m.Constants, m.Patterns = append(m.Reads, more.Reads...), append(m.Constants, more.Constants...),
		append(m.Patterns, more.Patterns...)
}

// Touches reports whether a value at this path, or its absence, can matter.
func (m *Mentions) Touches(path Path) bool {
	return m.Names(path) || slices.ContainsFunc(m.Reads, func(r Read) bool {
		return !r.Presence && path.HasPrefix(r.Path) && (!r.Shallow || len(path) == len(r.Path)+1)
	})
}

// Names reports whether this path, or one below it, is spelled out.
func (m *Mentions) Names(path Path) bool {
	return slices.ContainsFunc(m.Reads, func(r Read) bool { return r.Path.HasPrefix(path) })
}

// Rules returns the CEL rules of this place.
func (s *Schema) Rules() []*Rule { return s.rules() }

func (s *Schema) parseRules() (all []*Rule) {
	for i, spelled := range s.XValidations {
		r := &Rule{ValidationRule: spelled, paths: map[int64]Path{}}
		r.validator = sync.OnceValue(func() *cel.Validator { return s.compile(i, i+1) })
		env := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv()
		if parsed, issues := env.Parse(spelled.Rule); issues.Err() == nil {
			r.tree = parsed.NativeRep().Expr()
			reader{r, s, map[string]Path{"self": {}, "oldSelf": {}}}.read(r.tree)
		}
		all = append(all, r)
	}
	return all
}

// Check runs this rule alone on values that have been read. old is nil for a new object.
func (r *Rule) Check(v, old Value) field.ErrorList {
	errs, _ := r.validator().Validate(context.Background(), nil, nil, v, old, celconfig.RuntimeCELCostBudget)
	return errs
}

// FailsToCompile reports whether an error is about a rule, and not about a value.
func FailsToCompile(err *field.Error) bool { return strings.HasPrefix(err.Detail, "rule compile") }

// MissingKey returns the member that a rule read though it was not set, if that is the error.
func MissingKey(err *field.Error) (name string, missing bool) {
	rest, missing := strings.CutPrefix(err.Detail, "no such key: ")
	escaped, _, _ := strings.Cut(rest, " evaluating rule")
	return cmp.Or(member(escaped).Name, escaped), missing
}

// reader collects a rule's mentions.
type reader struct {
	*Rule
	schema    *Schema
	variables map[string]Path
}

// read records that an expression's value is used.
func (r reader) read(e ast.Expr) {
	if path, ok := r.place(e); ok {
		r.Reads = append(r.Reads, Read{Path: path})
	}
}

// skim records that a list or map is counted or walked, which reads nothing inside its values.
func (r reader) skim(e ast.Expr) {
	if e.Kind() == ast.ComprehensionKind {
		r.loop(e.AsComprehension(), true)
	} else if path, ok := r.place(e); ok {
		r.Reads = append(r.Reads, Read{Path: path, Shallow: true})
	}
}

// place returns the path that an expression stands for, if it is one. Otherwise it reads the expression's parts.
func (r reader) place(e ast.Expr) (Path, bool) {
	switch e.Kind() {
	case ast.IdentKind:
		r.Transition = r.Transition || e.AsIdent() == "oldSelf"
		path, ok := r.variables[e.AsIdent()]
		return path, ok
	case ast.LiteralKind:
		switch v := e.AsLiteral().Value().(type) {
		case string, int64, float64:
			r.Constants = append(r.Constants, v)
		}
	case ast.SelectKind:
		path, ok := r.place(e.AsSelect().Operand())
		path = path.With(member(e.AsSelect().FieldName()))
		if !ok || !e.AsSelect().IsTestOnly() {
			return path, ok
		}
		r.Reads, r.paths[e.ID()] = append(r.Reads, Read{Path: path, Presence: true}), path
	case ast.CallKind:
		return r.call(e.AsCall())
	case ast.ComprehensionKind:
		r.loop(e.AsComprehension(), false)
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			r.read(item)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			r.read(entry.AsMapEntry().Key())
			r.read(entry.AsMapEntry().Value())
		}
	}
	return nil, false
}

func member(escaped string) Step {
	name, _ := apiservercel.Unescape(escaped)
	return Step{Name: name}
}

func (r reader) call(call ast.CallExpr) (Path, bool) {
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	text := func(i int) (string, bool) {
		if len(args) != 2 || args[i].Kind() != ast.LiteralKind {
			return "", false
		}
		s, ok := args[i].AsLiteral().Value().(string)
		return s, ok
	}
	name, isText := text(1)
	switch call.FunctionName() {
	case operators.OptSelect:
		path, ok := r.place(args[0])
		return path.With(member(name)), ok
	case operators.Index, operators.OptIndex:
		path, ok := r.place(args[0])
		if r.read(args[1]); isText {
			return path.With(Step{Name: name}), ok
		}
		if ok {
			r.Reads = append(r.Reads, Read{Path: path, Shallow: true})
		}
		return path.With(r.into(path)), ok
	case "size":
		for _, arg := range args {
			r.skim(arg)
		}
		return nil, false
	case "hasValue":
		if path, ok := r.place(args[0]); ok {
			r.Reads = append(r.Reads, Read{Path: path, Presence: true})
		}
		return nil, false
	case "matches":
		if isText {
			r.Patterns = append(r.Patterns, name)
			args = args[:1]
		}
	}
	for _, arg := range args {
		r.read(arg)
	}
	return nil, false
}

// into returns the step to the items or values of the container at a path.
func (r reader) into(path Path) Step {
	if s := r.schema.At(path...); s != nil && s.Type == "object" {
		return Entry
	}
	return Item
}

// loop reads a macro such as all or filter. skimmed says that its result is only counted or walked.
func (r reader) loop(loop ast.ComprehensionExpr, skimmed bool) {
	r.skim(loop.IterRange())
	// The items of filter's result are those of its own range.
	source := loop.IterRange()
	for source.Kind() == ast.ComprehensionKind {
		source = source.AsComprehension().IterRange()
	}
	path, ok := r.place(source)
	inner := reader{r.Rule, r.schema, maps.Clone(r.variables)}
	delete(inner.variables, loop.IterVar())
	delete(inner.variables, loop.IterVar2())
	switch {
	case ok && loop.HasIterVar2():
		inner.variables[loop.IterVar2()] = path.With(r.into(path))
	case ok && r.into(path) == Item:
		inner.variables[loop.IterVar()] = path.With(Item)
	}
	step := loop.LoopStep()
	if condition, isFilter := filters(loop); isFilter && skimmed {
		step = condition
	}
	for _, part := range []ast.Expr{loop.AccuInit(), step, loop.Result()} {
		inner.read(part)
	}
}

// filters returns the condition of a loop whose step is "condition ? result + [item] : result".
func filters(loop ast.ComprehensionExpr) (condition ast.Expr, ok bool) {
	step := loop.LoopStep().AsCall()
	if step.FunctionName() != operators.Conditional || step.Args()[1].AsCall().FunctionName() != operators.Add {
		return nil, false
	}
	added := step.Args()[1].AsCall().Args()[1].AsList().Elements()
	return step.Args()[0], len(added) == 1 && added[0].AsIdent() == loop.IterVar()
}
