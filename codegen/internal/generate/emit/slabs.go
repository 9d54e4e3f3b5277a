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
// those of one type side by side. That takes one allocation for each type, or
// more in a large object, and no room for what is unset. Only the slab of strings holds pointers, so a pointer
// to a number that outlives its object keeps nothing but numbers alive.
type slabs struct {
	name  string
	kinds map[types.BasicKind]bool
}

// These keep what one pointer holds alive below 4 KB.
const (
	slabValues = 64   // the most in one allocation
	slabText   = 2500 // the most bytes of its strings, with 16 for the rounding of each
	longString = 256  // the most bytes of a string that shares one
)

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

// countIfSet is count for a pointer that may be nil.
func (g *generator) countIfSet(src expr, t types.Type) {
	kind, _ := slabKind(t)
	g.slabs.kinds[kind] = true
	g.p("s.%s.wanted += %s(%s != nil)", slabField(kind), g.generic("oneIf"), src)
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
	g.p("var s %s\n%s", g.slabs.name, count)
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
		g.p(`// A %s holds the values of many pointers in a few small allocations.
			type %[1]s[T any] struct {
				wanted int
				values []T
			}

			func (s *%[1]s[T]) keep(v T) *T {
				if len(s.values) == cap(s.values) {
					s.wanted -= len(s.values)
					n := s.wanted
					if n < 1 || n > %d {
						n = %[2]d
					}
					s.values = make([]T, 0, n)
				}
				s.values = append(s.values, v)
				return &s.values[len(s.values)-1]
			}
			`, g.helpers[key], slabValues)
	}
	kinds := slices.Sorted(maps.Keys(s.kinds))
	g.p("// %s holds the scalars that the pointers of one object point to.\ntype %[1]s struct {", s.name)
	for _, kind := range kinds {
		g.p("%s %s[%s]", slabField(kind), g.helpers[key], types.Typ[kind])
	}
	if s.kinds[types.String] {
		g.p("text int // bytes in the newest allocation of strings")
	}
	g.p("}\n")
	if s.kinds[types.String] {
		g.p(`// keepString bounds the text that a pointer to one string keeps alive.
			func (s *%s) keepString(v string) *string {
				if len(v) > %d {
					p := new(string)
					*p = v
					return p
				}
				if s.text += len(v) + 16; s.text > %d {
					n := len(s.strings.values)
					s.strings.values, s.text = s.strings.values[:n:n], len(v)+16
				}
				return s.strings.keep(v)
			}
			`, s.name, longString, slabText)
	}
}
