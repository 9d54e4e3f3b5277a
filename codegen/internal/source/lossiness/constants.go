package lossiness

import (
	"fmt"
	"go/constant"
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

const enumMarker = "kubebuilder:validation:Enum"

// judgeConstants finds the constants of one of the user's types that the enum at n lacks.
func (w *walker) judgeConstants(n *node) {
	t := value(n.typ)
	if len(n.schema.Enum) == 0 || !model.IsBasic(t) || w.encoding(t) != standard {
		return
	}
	d := w.api.Decl(t)
	// A field that has an enum of its own beside its type's means to allow fewer values.
	if d == nil || w.isForeign(d.TypeName) ||
		n.field != nil && n.field.Markers.Has(enumMarker) && d.Markers.Has(enumMarker) {
		return
	}
	enum, scope := example.LimitsOf(n.schema.Props).Enum, d.Pkg().Scope()
	var missing []string
	var first server.Value
	for _, name := range scope.Names() {
		c, ok := scope.Lookup(name).(*types.Const)
		if !ok || !types.Identical(c.Type(), t) {
			continue
		}
		v := constant.Val(c.Val())
		if _, isText := v.(string); !isText {
			v = server.Decode([]byte(c.Val().String()))
		}
		zero, _ := empty(t, nil)
		isUnset := server.Equal(v, zero) // such a constant stands for no value
		if !isUnset && !slices.ContainsFunc(enum, func(other server.Value) bool { return server.Equal(v, other) }) {
			if missing = append(missing, name); first == nil {
				first = v
			}
		}
	}
	if len(missing) > 0 {
		const most = 5
		w.add(n, finding.ConstantNotInEnum, first, fmt.Sprintf(
			"the enum lacks %s, so the server refuses an object in which code sets that; add the value, "+
				"or remove the constant",
			finding.Some(missing, most))).ofGoValues = true
	}
}
