package fix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// New methods change what a program does without any compile error: one hides or
// cancels a method that a struct had by embedding, or makes a type assertion hold.

// methodFacts is what a module's code can observe of its types' methods.
type methodFacts struct {
	// promoted maps Type.Method to the function that it calls, for each struct that embeds another type.
	promoted map[string]string
	// satisfied holds "Type is an Interface", for each interface that the code asserts.
	satisfied map[string]bool
	at        map[string]token.Position // of each fact of both sorts
}

func newMethodFacts() *methodFacts {
	return &methodFacts{map[string]string{}, map[string]bool{}, map[string]token.Position{}}
}

// add takes the files of one build.
func (facts *methodFacts) add(fset *token.FileSet, files []load.File) {
	var structs []types.Type
	asserted := map[types.Type]token.Pos{}
	for _, file := range files {
		info := file.Pkg.TypesInfo
		assert := func(e ast.Expr) {
			if t := info.TypeOf(e); t != nil && types.IsInterface(t) {
				asserted[t] = e.Pos()
			}
		}
		ast.PreorderStack(file.File, nil, func(n ast.Node, stack []ast.Node) bool {
			switch n := n.(type) {
			case *ast.StructType:
				t := info.TypeOf(n)
				if spec, named := stack[len(stack)-1].(*ast.TypeSpec); named && info.Defs[spec.Name] != nil {
					t = info.Defs[spec.Name].Type()
				}
				if t != nil {
					structs = append(structs, t)
					facts.addPromoted(t, fset.Position(n.Pos()))
				}
			case *ast.TypeAssertExpr:
				assert(n.Type)
			case *ast.CaseClause:
				for _, e := range n.List {
					if info.Types[e].IsType() {
						assert(e)
					}
				}
			}
			return true
		})
	}
	for iface, pos := range asserted {
		for _, t := range structs {
			if types.Implements(types.NewPointer(t), iface.Underlying().(*types.Interface)) {
				fact := fmt.Sprintf("%s would satisfy %s", shortName(t), shortName(iface))
				facts.satisfied[fact], facts.at[fact] = true, fset.Position(pos)
			}
		}
	}
}

func (facts *methodFacts) addPromoted(t types.Type, at token.Position) {
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		// Only a promoted method can be hidden, and only by another that is.
		key := t.String() + "." + method.Obj().Name()
		facts.promoted[key] = method.Obj().(*types.Func).FullName()
		if len(method.Index()) > 1 {
			facts.at[key] = at
		}
	}
}

func shortName(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// changedSince lists what the code would observe otherwise than before.
func (facts *methodFacts) changedSince(before *methodFacts) (changes []diag.Diagnostic) {
	for key, function := range before.promoted {
		// Generated deep copies replace promoted ones on purpose.
		if at, wasPromoted := before.at[key]; wasPromoted && facts.promoted[key] != function &&
			!strings.Contains(function, ").DeepCopy") {
			changes = append(changes, diag.Diagnostic{
				Pos: at, Message: "a generated method would hide or cancel " + function +
					", which this struct has by embedding",
			})
		}
	}
	for fact := range facts.satisfied {
		if !before.satisfied[fact] && !strings.HasSuffix(fact, "runtime.Object") &&
			!strings.HasSuffix(fact, "client.Object") {
			changes = append(changes, diag.Diagnostic{
				Pos: facts.at[fact], Message: "with generated methods, " + fact + ", which is asserted here",
			})
		}
	}
	slices.SortFunc(changes, func(a, b diag.Diagnostic) int { return strings.Compare(a.String(), b.String()) })
	return changes
}
