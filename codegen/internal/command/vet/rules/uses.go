package rules

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
)

// This file tells never-read what becomes of one value.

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
		switch user := user.(type) {
		case *ssa.FieldAddr:
			return isRead(user)
		case *ssa.UnOp:
			return isUsed(user)
		case *ssa.Store:
			return user.Addr != address
		case *ssa.Call:
			return setterTarget(user) != address
		}
		return true
	})
}

// isUsed reports whether more is done with a value than to ask whether a scalar is set, or to store it in a
// variable that nothing reads.
func isUsed(v ssa.Value) bool {
	_, isScalar := apitype.Deref(v.Type()).Underlying().(*types.Basic)
	return slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case *ssa.BinOp:
			return !isScalar || !apitype.IsNilable(v.Type())
		case *ssa.UnOp:
			return isUsed(user)
		case *ssa.Store:
			return user.Val == v && !isThrownAway(user.Addr) || user.Addr == v
		case *ssa.Call:
			target := setterTarget(user)
			return target == nil || target == v || !isThrownAway(target)
		}
		return true
	})
}

// setterTarget returns the struct to whose field F a call of SetF or AppendF writes, or nil.
func setterTarget(call *ssa.Call) ssa.Value {
	verb, name := writerCall(call)
	if verb != "Set" && verb != "Append" {
		return nil
	}
	found, _, _ := types.LookupFieldOrMethod(call.Call.Args[0].Type(), true, nil, name)
	if _, isField := found.(*types.Var); !isField {
		return nil
	}
	return call.Call.Args[0]
}

// isThrownAway reports whether an address is in a variable or a deep copy that is only ever assigned to.
func isThrownAway(address ssa.Value) bool {
	if field, ok := address.(*ssa.FieldAddr); ok {
		return isThrownAway(field.X)
	}
	var onlyWritten func(v ssa.Value) bool
	onlyWritten = func(v ssa.Value) bool {
		return !slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
			switch user := user.(type) {
			case *ssa.FieldAddr:
				return !onlyWritten(user)
			case *ssa.UnOp:
				return len(*user.Referrers()) > 0
			case *ssa.Store:
				return user.Addr != v
			case *ssa.Call:
				return setterTarget(user) != v
			}
			return true
		})
	}
	_, isVariable := address.(*ssa.Alloc)
	call, isCall := address.(*ssa.Call)
	return (isVariable || isCall && flow.CalleeName(&call.Call) == "DeepCopy") && onlyWritten(address)
}

// isReadWhole reports whether a value in an interface, or one of a type parameter, may get to code that reads it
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
			return !readsNothing.MatchString(name) && calleeReadsWhole(user.Common(), v, seen)
		case *ssa.FieldAddr, *ssa.Field, *ssa.UnOp: // of a generic struct
			part := user.(ssa.Value)
			return isOpen(part.Type()) && isReadWhole(part, seen)
		case *ssa.Return:
			return !hasMethods && !isGeneric(v.Type()) // the caller gets it with its own type
		case *ssa.ChangeInterface, *ssa.MakeInterface, *ssa.ChangeType, *ssa.Phi, *ssa.Slice:
			return isReadWhole(user.(ssa.Value), seen)
		case *ssa.Store:
			if user.Addr == v {
				return false
			}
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

// codeOf returns the function that a call runs, if its code is at hand and has a parameter for each argument.
func codeOf(call *ssa.CallCommon) *ssa.Function {
	callee := call.StaticCallee()
	if callee == nil {
		return nil
	}
	if code := cmp.Or(callee.Origin(), callee); code.Blocks != nil && len(code.Params) == len(call.Args) {
		return code
	}
	return nil
}

// calleeReadsWhole is isReadWhole for what a call does with an argument.
func calleeReadsWhole(call *ssa.CallCommon, arg ssa.Value, seen map[ssa.Value]bool) bool {
	code := codeOf(call)
	if code == nil {
		return true
	}
	for i, given := range call.Args {
		if given == arg && isReadWhole(code.Params[i], seen) {
			return true
		}
	}
	return false
}

// isOpen reports whether a type leaves open what its values hold.
func isOpen(t types.Type) bool {
	face, _ := apitype.Inner(t).Underlying().(*types.Interface)
	return isGeneric(t) || face != nil && face.NumMethods() == 0
}

// isGeneric reports whether a type is, holds or is instantiated with a type parameter.
func isGeneric(t types.Type) bool {
	if named, ok := types.Unalias(apitype.Inner(t)).(*types.Named); ok {
		return slices.ContainsFunc(slices.Collect(named.TypeArgs().Types()), isGeneric)
	}
	_, isParameter := types.Unalias(apitype.Inner(t)).(*types.TypeParam)
	return isParameter
}

// isLiteral reports whether v is a struct that is filled field by field and then used once, so that it
// holds nothing else.
func isLiteral(v ssa.Value) bool {
	made, ok := v.(*ssa.Alloc)
	if !ok || !startsEmpty(made) {
		return false
	}
	uses := slices.DeleteFunc(slices.Clone(*made.Referrers()), func(user ssa.Instruction) bool {
		field, ok := user.(*ssa.FieldAddr)
		return ok && !isRead(field)
	})
	return len(uses) == 1
}
