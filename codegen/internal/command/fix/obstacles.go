package fix

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// findObstacles gives up the fields whose struct is used in a way that a
// pointer would break, or silently give another meaning.
func (r *rewriter) findObstacles(n ast.Node) {
	leave := func(fields []held, why string) {
		for _, f := range fields {
			r.leave(f.change, n, why)
		}
	}
	const compared = "its struct is compared with == here, which would compare pointers; use DeepEqual first"
	switch n := n.(type) {
	case *ast.CompositeLit:
		if len(n.Elts) > 0 && r.info.TypeOf(n) != nil {
			if _, keyed := n.Elts[0].(*ast.KeyValueExpr); !keyed {
				leave(r.spelledOut(model.Deref(r.info.TypeOf(n))),
					"an unkeyed literal of its struct stands here; name the fields first")
			}
		}
	case *ast.BinaryExpr:
		if n.Op == token.EQL || n.Op == token.NEQ {
			leave(slices.Concat(r.held(r.info.TypeOf(n.X)), r.held(r.info.TypeOf(n.Y))), compared)
		}
	case *ast.SwitchStmt:
		leave(r.held(r.info.TypeOf(n.Tag)), compared)
	case *ast.MapType:
		leave(r.held(r.info.TypeOf(n.Key)), "its struct is a map key here, which would compare pointers")
	case *ast.IndexExpr:
		if m, ok := underlying(r.info.TypeOf(n.X)).(*types.Map); ok && types.IsInterface(m.Key()) {
			leave(r.held(r.info.TypeOf(n.Index)), "its struct is a map key here, which would compare pointers")
		}
	case *ast.Ident:
		generic, ok := r.info.Uses[n], r.info.Instances[n].TypeArgs != nil
		if !ok || generic == nil {
			return
		}
		if owner, ok := generic.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
			for i := range owner.TypeParams().Len() {
				if types.Comparable(owner.TypeParams().At(i)) {
					leave(r.held(r.info.Instances[n].TypeArgs.At(i)),
						n.Name+" compares its struct with == here, which would compare pointers")
				}
			}
		}
	case *ast.CallExpr:
		if r.info.Types[n.Fun].IsType() && len(n.Args) == 1 {
			r.conversion(r.info.TypeOf(n.Args[0]), r.info.TypeOf(n.Fun), leave)
		}
		for _, arg := range n.Args {
			if r.decodesIntoCopy(n, arg) {
				leave(r.held(model.Deref(r.info.TypeOf(arg))), "this decodes into a plain copy of its struct, "+
					"which would share the pointer and change the original; use DeepCopy")
			}
		}
	case *ast.StructType:
		s, _ := r.info.TypeOf(n).(*types.Struct)
		if s == nil || len(r.unnamed) == 0 {
			return
		}
		for _, c := range r.unnamed[s.String()] {
			if !slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool {
				return r.changes[fieldIDAt(r.fset, f.Pos())] == c
			}) {
				r.leave(c, n, "its struct has no name and is spelled out again here; name the type first")
			}
		}
	}
}

// decodesIntoCopy reports whether a call such as json.Unmarshal is given the
// address of a variable to which its function assigns another struct.
func (r *rewriter) decodesIntoCopy(call *ast.CallExpr, arg ast.Expr) bool {
	address, isUnary := ast.Unparen(arg).(*ast.UnaryExpr)
	callee := typeutil.Callee(r.info, call)
	if !isUnary || callee == nil ||
		!strings.HasPrefix(callee.Name(), "Unmarshal") && !strings.HasPrefix(callee.Name(), "Decode") {
		return false
	}
	root, _ := rootOf(r.info, address.X)
	for n := range ast.Preorder(r.stack[1]) {
		if stmt, ok := n.(*ast.AssignStmt); ok && len(stmt.Lhs) == len(stmt.Rhs) {
			for i, lhs := range stmt.Lhs {
				if id, ok := lhs.(*ast.Ident); ok && root != nil && r.info.ObjectOf(id) == root &&
					r.isVariable(stmt.Rhs[i]) && !model.IsNilable(root.Type()) {
					return true
				}
			}
		}
	}
	return false
}

func underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}

func (r *rewriter) conversion(from, to types.Type, leave func([]held, string)) {
	if from == nil || to == nil {
		return
	}
	unsafePointer := types.Typ[types.UnsafePointer]
	if from.Underlying() == unsafePointer || to.Underlying() == unsafePointer {
		leave(slices.Concat(r.reached(from), r.reached(to)),
			"its struct is converted through unsafe.Pointer here, which relies on its layout")
		return
	}
	// A type defined from another shares its fields, and so changes with it.
	if a, b := model.Deref(from).Underlying(), model.Deref(to).Underlying(); a != b && !types.IsInterface(b) {
		if _, isStruct := a.(*types.Struct); isStruct {
			leave(slices.Concat(r.spelledOut(a), r.spelledOut(b)),
				"its struct is converted to or from another type here, which needs the same fields")
		}
	}
}

// held is a field that becomes a pointer, and the way to it from a struct.
type held struct {
	*change
	path []string // "" for a step into an array, pointer, list or map
}

// search returns the fields in t that become pointers, looking into the types that enter accepts.
func (j *job) search(t types.Type, path []string, enter func(types.Type) bool) (found []held) {
	inner := func(t types.Type, step string) {
		if enter(t) {
			found = append(found, j.search(t, append(slices.Clip(path), step), enter)...)
		}
	}
	if s, ok := underlying(t).(*types.Struct); ok {
		for f := range s.Fields() {
			if c := j.changeOf(f); c.isPointer() {
				found = append(found, held{c, append(slices.Clip(path), f.Name())})
			} else {
				inner(f.Type(), f.Name())
			}
		}
	} else if t != nil && model.Elem(t) != nil {
		inner(model.Elem(t), "")
	}
	return found
}

// held returns those that assigning a t copies.
func (j *job) held(t types.Type) []held {
	byValue := func(t types.Type) bool { return t != nil && !model.IsNilable(t) && j.mayHold(t) }
	if !byValue(t) {
		return nil
	}
	return j.search(t, nil, byValue)
}

// spelledOut returns those in the struct t's own declaration.
func (j *job) spelledOut(t types.Type) []held {
	if _, isStruct := t.Underlying().(*types.Struct); !isStruct {
		return nil
	}
	return j.search(t, nil, func(t types.Type) bool {
		_, named := types.Unalias(t).(*types.Named)
		return !named
	})
}

// reached returns all those that a t leads to.
func (j *job) reached(t types.Type) []held {
	seen := map[types.Type]bool{}
	return j.search(t, nil, func(t types.Type) bool {
		first := !seen[t]
		seen[t] = true
		return first && j.mayHold(t)
	})
}

// mayHold is false for the plain types of other modules.
func (j *job) mayHold(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return !ok || named.TypeArgs() != nil || named.Obj().Pkg() != nil && j.owns(named.Obj().Pkg().Path())
}

// unnamedStructs returns the changes in each struct type without a name, by that type's spelling.
func (j *job) unnamedStructs() map[string][]*change {
	found := map[string][]*change{}
	for _, file := range j.files {
		ast.PreorderStack(file.File, nil, func(n ast.Node, stack []ast.Node) bool {
			if node, ok := n.(*ast.StructType); ok {
				_, named := stack[len(stack)-1].(*ast.TypeSpec)
				if s, ok := file.Pkg.TypesInfo.TypeOf(node).(*types.Struct); ok && !named {
					for f := range s.Fields() {
						if c := j.changeOf(f); c != nil {
							found[s.String()] = append(found[s.String()], c)
						}
					}
				}
			}
			_, isFunc := n.(*ast.FuncDecl)
			return !isFunc
		})
	}
	return found
}
