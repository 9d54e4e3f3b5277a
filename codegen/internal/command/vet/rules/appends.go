package rules

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// judgeAppend finds a write of a list that was grown from the same field's getter, where that may give a default.
func (c *Checker) judgeAppend(write ssa.Instruction) {
	var list ssa.Value
	var isTarget func(getter *ssa.Call) bool
	switch write := write.(type) {
	case *ssa.Store:
		list, isTarget = write.Val, func(getter *ssa.Call) bool {
			_, isField := write.Addr.(*ssa.FieldAddr)
			return isField && c.Same(write.Addr, getter)
		}
	case *ssa.Call:
		if len(write.Call.Args) != 2 {
			return
		}
		list, isTarget = write.Call.Args[1], func(getter *ssa.Call) bool {
			return flow.CalleeName(&write.Call) == "Set"+c.Getter(getter).Name() &&
				c.Same(write.Call.Args[0], getter.Call.Args[0])
		}
	}
	if list == nil || !apitype.IsList(list.Type()) {
		return
	}
	for _, getter := range grownFrom(list) {
		if !c.MayGiveDefaultItems(getter) || !isTarget(getter) {
			continue
		}
		use, ok := useAt(c.fileOf(write.Parent().Pos()).enclosing(write.Pos()))
		if !ok {
			continue
		}
		f := c.Getter(getter)
		c.report(Problem{
			Rule: finding.AppendToDefault, At: use.at, Subject: types.ExprString(use.at),
			Kind: nameOf(getter.Call.Args[0].Type()), Path: apitype.Route{f}.String(),
			Message: fmt.Sprintf("Get%s gives the default if the field is unset, so this stores the default's items "+
				"too; use Append%[1]s", f.Name()),
		}, f)
	}
}

// A listPart is a list that went into another, which has further items if it was grown.
type listPart struct {
	list  ssa.Value
	grown bool
}

// grownFrom returns the calls whose results a list holds beside further items.
func grownFrom(list ssa.Value) (calls []*ssa.Call) {
	parts := []listPart{{list, false}}
	add := func(grown bool, lists ...ssa.Value) {
		for _, list := range lists {
			if part := (listPart{list, grown}); !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	for i := 0; i < len(parts); i++ {
		switch grown := parts[i].grown; v := parts[i].list.(type) {
		case *ssa.Phi:
			add(grown, v.Edges...)
		case *ssa.ChangeType:
			add(grown, v.X)
		case *ssa.Call:
			switch name, args := flow.CalleeName(&v.Call), v.Call.Args; {
			case len(args) == 0:
			case name == "append":
				_, onlyCopies := args[0].(*ssa.Const)
				add(grown || !onlyCopies, args...)
			case name == "Insert":
				add(true, args[0])
			case name == "Concat":
				add(true, variadic(args[0])...)
			case name == "Clone" || name == "Clip":
				add(grown, args[0])
			case grown:
				calls = append(calls, v)
			}
		}
	}
	return calls
}
