package rules

import (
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

// WritesThroughGetters finds a function's writes to what a getter returned, where
// nothing shows that the getter's field is set.
func (c *Checker) WritesThroughGetters(fn *ssa.Function) {
	f := c.fileOf(fn.Pos())
	if f == nil {
		return
	}
	for instr := range flow.Instructions(fn) {
		chain := c.chainTo(c.written(instr))
		// The remedy starts at the first getter that may fail.
		i := slices.IndexFunc(chain, func(l link) bool { return l.mayFail && !c.ShownSet(instr, l.getter) })
		if i < 0 {
			continue
		}
		use, ok := useAt(f.enclosing(positionOf(instr)))
		if called := chain[i].getter.Pos(); !ok ||
			c.ChainsOnly && (called < use.whole.Pos() || called > use.whole.End()) {
			continue
		}
		var route apitype.Route
		for _, l := range chain {
			route = append(route, l.field)
		}
		if call, ok := instr.(*ssa.Call); ok {
			field, _ := c.setBy(call)
			use.whole, route = use.at, append(route, field...)
		}
		culprit := chain[i].field
		remedy := "use Ensure" + culprit.Name()
		if _, isMap := culprit.Type().Underlying().(*types.Map); isMap {
			remedy = "store a map with Set" + culprit.Name()
		}
		c.report(Problem{
			Rule: finding.WriteThroughGetter, At: use.whole, Subject: types.ExprString(use.whole),
			Kind: nameOf(chain[0].holder), Path: route.String(),
			Message: fmt.Sprintf("Get%s gives nil or a copy of the default if the field is unset, "+
				"so this write panics or is lost; %s", culprit.Name(), remedy),
		}, route...)
	}
}

func nameOf(t types.Type) *types.TypeName {
	if named, ok := types.Unalias(apitype.Deref(t)).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

var writer = regexp.MustCompile(`^(Set|Ensure|Append)(.*)`)

// writerCall splits the name of a called method such as SetF into its verb and F. The verb is "" for any other call.
func writerCall(call *ssa.Call) (verb, field string) {
	m := writer.FindStringSubmatch(flow.CalleeName(&call.Call))
	if m == nil || call.Call.IsInvoke() || call.Call.Signature().Recv() == nil {
		return "", ""
	}
	return m[1], m[2]
}

// setBy returns the field that a call of SetF, EnsureF or AppendF names, and false for any other call.
func (c *Checker) setBy(call *ssa.Call) (field apitype.Route, ok bool) {
	verb, name := writerCall(call)
	if verb == "" {
		return nil, false
	}
	field = c.API.Named(call.Call.Args[0].Type(), name)
	return field, field != nil || verb != "Append" // AppendText and its like write to their argument
}

// written returns what an assignment, or a call of SetF, EnsureF or AppendF, writes to, or nil.
func (c *Checker) written(instr ssa.Instruction) ssa.Value {
	switch instr := instr.(type) {
	case *ssa.Store:
		return instr.Addr
	case *ssa.MapUpdate:
		return instr.Map
	case *ssa.Call:
		if _, ok := c.setBy(instr); ok {
			return instr.Call.Args[0]
		}
	}
	return nil
}

// A link is one field on the way to what is written.
type link struct {
	holder types.Type
	field  *apitype.Field
	getter *ssa.Call // nil if the field is selected
	// mayFail says that the getter's result may not be part of the object. That of a
	// plain struct is its address, and a list or map has no item to write to unless it is set.
	mayFail bool
}

// chainTo returns the fields of API types through which v was reached, outermost first.
func (c *Checker) chainTo(v ssa.Value) (chain []link) {
	defer func() { slices.Reverse(chain) }()
	for target := v; ; {
		switch through := v.(type) {
		case *ssa.FieldAddr:
			field := c.API.Field(through.X.Type(), through.Field)
			if field != nil && field.OnWire() {
				chain = append(chain, link{holder: through.X.Type(), field: field})
			}
			v = through.X
		case *ssa.IndexAddr:
			v = through.X
		case *ssa.Lookup:
			v = through.X
		case *ssa.UnOp:
			if v = through.X; through.Op != token.MUL {
				return chain
			} else if held := flow.SoleValue(v); held != nil { // a variable that a closure shares
				v = held
			}
		case *ssa.Call:
			field := c.Getter(through)
			if field == nil || field.InMetadata() || len(through.Call.Args) != 1 {
				return chain
			}
			mayFail := apitype.Deref(field.Type()) != field.Type() || apitype.IsNilable(field.Type()) && v == target
			v = through.Call.Args[0]
			chain = append(chain, link{v.Type(), field, through, mayFail})
		default:
			return chain
		}
	}
}

// writesThroughGetter reports whether the write is one that WritesThroughGetters judges.
func (c *Checker) writesThroughGetter(write ssa.Instruction) bool {
	return slices.ContainsFunc(c.chainTo(c.written(write)), func(l link) bool { return l.mayFail })
}
