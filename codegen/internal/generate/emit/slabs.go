package emit

import (
	"fmt"
	"go/types"
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// slabs is an unexported struct with a slice for each basic type. A copy or a
// conversion first counts the scalars that its source points to, and then puts
// those of one type side by side. That takes one allocation for each type, and no
// room for what is unset. Only the slab of strings holds pointers, so a pointer
// to a number that outlives its object keeps nothing but numbers alive.
type slabs struct {
	name  string
	kinds map[types.BasicKind]bool
}

// longString is the most bytes that a string may have to share a slab, and so to
// be kept alive by a pointer to another.
const longString = 256

// startSlabs gives the current file slabs, which are declared at its end if it has used them.
func (g *generator) startSlabs(name string) {
	g.slabs = &slabs{g.unique(name), map[types.BasicKind]bool{}}
}

// slabKind returns the kind of scalar that t points to, if a slab can hold it.
func slabKind(t types.Type) (types.BasicKind, bool) {
	if !model.IsPointer(t) {
		return 0, false
	}
	basic, ok := model.Elem(t).Underlying().(*types.Basic)
	if !ok || basic.Kind() == types.UnsafePointer {
		return 0, false
	}
	return basic.Kind(), true
}

func slabField(kind types.BasicKind) string { return types.Typ[kind].Name() + "s" }

// count prints the counting of one value for a pointer of type t.
func (g *generator) count(t types.Type) {
	kind, _ := slabKind(t)
	g.slabs.kinds[kind] = true
	g.p("s.%s.wanted++", slabField(kind))
}

// kept spells a pointer of type t to a copy of src, which is of type from, in the slabs s.
func (g *generator) kept(src expr, from, t types.Type) string {
	kind, _ := slabKind(t)
	g.slabs.kinds[kind] = true
	v := g.cast(src.String(), from, types.Typ[kind])
	pointer := fmt.Sprintf("s.%s.keep(%s)", slabField(kind), v)
	if kind == types.String {
		pointer = fmt.Sprintf("s.keepString(%s)", v)
	}
	if elem := model.Elem(t); !types.Identical(elem, types.Typ[kind]) {
		return fmt.Sprintf("(*%s)(%s)", g.typ(elem), pointer)
	}
	return pointer
}

// openSlabs prints s, with room for what the call counts.
func (g *generator) openSlabs(count string) {
	g.p("var s %s\n%s\ns.allocate()", g.slabs.name, count)
}

// declareSlabs ends a file that has used slabs.
func (g *generator) declareSlabs() {
	s := g.slabs
	if g.slabs = nil; s == nil || len(s.kinds) == 0 {
		return
	}
	key := helperKey{verb: "slab"}
	if g.helpers[key] == "" {
		g.helpers[key] = g.unique("slab")
		g.p(`// A %s holds the values of many pointers in one allocation.
			type %[1]s[T any] struct {
				wanted int
				values []T
			}

			func (s *%[1]s[T]) keep(v T) *T {
				s.values = append(s.values, v)
				return &s.values[len(s.values)-1]
			}
			`, g.helpers[key])
	}
	kinds := slices.Sorted(maps.Keys(s.kinds))
	g.p("// %s holds the scalars that the pointers of one object point to.\ntype %[1]s struct {", s.name)
	for _, kind := range kinds {
		g.p("%s %s[%s]", slabField(kind), g.helpers[key], types.Typ[kind])
	}
	g.p("}\n\nfunc (s *%s) allocate() {", s.name)
	for _, kind := range kinds {
		g.p("if s.%s.wanted > 0 {\ns.%[1]s.values = make([]%s, 0, s.%[1]s.wanted)\n}", slabField(kind), types.Typ[kind])
	}
	g.p("}\n")
	if s.kinds[types.String] {
		g.p(`// keepString keeps a long string apart, so that a pointer to another does not keep it alive.
			func (s *%s) keepString(v string) *string {
				if len(v) > %d {
					p := new(string)
					*p = v
					return p
				}
				return s.strings.keep(v)
			}
			`, s.name, longString)
	}
}
