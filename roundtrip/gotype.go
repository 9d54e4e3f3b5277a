package roundtrip

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unicode"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

func indirect(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

var codecs = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
}

var ownEncodings sync.Map // reflect.Type to bool

func hasOwnEncoding(t reflect.Type) bool {
	own, ok := ownEncodings.Load(t)
	if !ok {
		own = slices.ContainsFunc(codecs, reflect.PointerTo(t).Implements)
		ownEncodings.Store(t, own)
	}
	return own.(bool)
}

// jsonType returns the JSON type of t, were it to have no encoding of its own.
func jsonType(t reflect.Type) string {
	switch k := t.Kind(); {
	case k == reflect.Bool:
		return "boolean"
	case reflect.Int <= k && k <= reflect.Uintptr:
		return "integer"
	case k == reflect.Float32 || k == reflect.Float64:
		return "number"
	case k == reflect.String || isBytes(t):
		return "string"
	case k == reflect.Slice || k == reflect.Array:
		return "array"
	case k == reflect.Struct || k == reflect.Map:
		return "object"
	}
	return ""
}

// holdsItself reports whether t is like type T []T, with no struct in the cycle.
func holdsItself(t reflect.Type) bool {
	var seen []reflect.Type
	for t != nil && (t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Pointer) {
		if slices.Contains(seen, t) {
			return true
		}
		seen, t = append(seen, t), t.Elem()
	}
	return false
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !hasOwnEncoding(t.Elem())
}

var shownFields sync.Map // reflect.Type to bool

// showsFields reports whether a type with its own encoding is a struct that
// still means to be an object with its tagged fields.
func showsFields(t reflect.Type) bool {
	shows, ok := shownFields.Load(t)
	if !ok {
		shows = encodesFields(t)
		shownFields.Store(t, shows)
	}
	return shows.(bool)
}

func encodesFields(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || !slices.ContainsFunc(jsonfield.Of(t), func(f jsonfield.Field) bool { return f.Tagged }) {
		return false
	}
	wire, err := wireForm(t, 1)
	if err != nil {
		return true
	}
	if object, ok := wire.(map[string]any); ok {
		for name := range object {
			if _, ok := jsonfield.ByName(t, name); ok {
				return true
			}
		}
		return len(object) == 0
	}
	// An embedded type's marshaler has taken over the struct and silenced the rest.
	for i := range t.NumField() {
		if f := t.Field(i); f.Anonymous && t.NumField() > 1 && hasOwnEncoding(indirect(f.Type)) {
			return true
		}
	}
	return false
}

// wireForm returns the JSON of a Go value of type t, filled with the number i
// or its like. For 0 that is the zero value.
func wireForm(t reflect.Type, i int) (tree any, err error) {
	v := reflect.New(t)
	if i > 0 {
		fillGo(v.Elem(), i, 4)
	}
	err = guard(func() (err error) {
		tree, err = jsontree.From(v.Interface())
		return err
	})
	return tree, err
}

func fillGo(v reflect.Value, i, depth int) {
	switch {
	case !v.CanSet() || depth == 0:
	case v.CanInt():
		v.SetInt(int64(i))
	case v.CanUint():
		v.SetUint(uint64(i))
	case v.CanFloat():
		v.SetFloat(float64(i))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(string(rune('a' + i - 1)))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillGo(v.Elem(), i, depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillGo(v.Index(0), i, depth-1)
	case v.Kind() == reflect.Map:
		key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fillGo(key, i, depth-1)
		fillGo(elem, i, depth-1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, elem)
	case v.Kind() == reflect.Struct:
		for f := range v.NumField() {
			fillGo(v.Field(f), i, depth-1)
		}
	}
}

// decodeAs returns a pointer to a new t that holds the tree, decoded as a
// Kubernetes client does it: names are case-sensitive and integers exact.
func decodeAs(t reflect.Type, tree any) (reflect.Value, error) {
	v := reflect.New(t)
	data, err := jsontree.Encode(tree)
	if err == nil {
		err = guard(func() error { return kjson.Unmarshal(data, v.Interface()) })
	}
	return v, err
}

// recode returns what a t makes of the tree.
func recode(t reflect.Type, tree any) (out any, err error) {
	v, err := decodeAs(t, tree)
	if err != nil {
		return nil, err
	}
	err = guard(func() (err error) {
		out, err = jsontree.From(v.Interface())
		return err
	})
	return out, err
}

// A silentField is a Go field that JSON never carries.
type silentField struct {
	name   string // the JSON name that it has, or would by convention
	typ    reflect.Type
	advice string
	// optedOut is json:"-". That loses nothing where the schema lacks the field too.
	optedOut bool
}

func (k *kind) silentFields(t reflect.Type) []silentField {
	var out []silentField
	for _, f := range jsonfield.Hidden(t) {
		if !k.isForeign(f.Owner, false) {
			out = append(out, silentField{f.Name, f.Type, fmt.Sprintf(
				"%s.%s is never encoded: another field has the JSON name %q too. Rename or remove one.", f.Owner.Name(), f.GoName, f.Name), false})
		}
	}
	owners := []reflect.Type{t}
	for _, f := range jsonfield.Of(t) {
		if !slices.Contains(owners, f.Owner) && !k.isForeign(f.Owner, false) {
			owners = append(owners, f.Owner)
		}
	}
	for _, owner := range owners {
		for i := range owner.NumField() {
			f := owner.Field(i)
			tag := f.Tag.Get("json")
			name, _, _ := strings.Cut(tag, ",")
			switch {
			case jsonType(indirect(f.Type)) == "" || f.Anonymous:
			case tag == "-" && f.IsExported():
				out = append(out, silentField{lowerCamel(f.Name), f.Type, fmt.Sprintf(
					`%s.%s is tagged json:"-", so its value is never stored. Give it a JSON name.`, owner.Name(), f.Name), true})
			case tag != "-" && name != "" && !f.IsExported():
				out = append(out, silentField{name, f.Type, fmt.Sprintf(
					"%s.%s is unexported, so its tag does nothing. Export it.", owner.Name(), f.Name), false})
			}
		}
	}
	return out
}

// lowerCamel turns Token into token, and TLSKey into tlsKey.
func lowerCamel(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// isForeign reports whether t comes from another module than the kind. For a
// type without a name it returns the fallback.
func (k *kind) isForeign(t reflect.Type, fallback bool) bool {
	if t.PkgPath() == "" {
		return fallback
	}
	return t.PkgPath() != k.typ.PkgPath() && moduleOf(t.PkgPath()) != k.module
}

var modules = sync.OnceValue(func() (paths []string) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			paths = append(paths, m.Path)
		}
	}
	return paths
})

var moduleCache sync.Map // package path to module path

// moduleOf returns the module of a package. Test binaries need not list their
// modules; then it goes by the usual shape of import paths.
func moduleOf(pkg string) string {
	if module, ok := moduleCache.Load(pkg); ok {
		return module.(string)
	}
	path, module := strings.TrimSuffix(pkg, "_test"), ""
	for _, m := range modules() {
		if len(m) > len(module) && strings.HasPrefix(path+"/", m+"/") {
			module = m
		}
	}
	if module == "" {
		parts, n := strings.Split(path, "/"), 2
		if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "golang.org"}, parts[0]) {
			n = 3
		} else if !strings.Contains(parts[0], ".") {
			n = 1
		}
		module = strings.Join(parts[:min(n, len(parts))], "/")
	}
	moduleCache.Store(pkg, module)
	return module
}

// A panicError is a recovered panic in the code under test.
type panicError struct {
	value any
	site  string
}

func (p *panicError) Error() string { return fmt.Sprintf("panic: %v%s", p.value, p.site) }

func isPanic(err error) bool {
	_, ok := err.(*panicError) //nolint:errorlint // guard returns it unwrapped
	return ok
}

// guard calls f, and returns a panic as an error.
func guard(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &panicError{v, panicSite()}
		}
	}()
	return f()
}

func panicSite() string {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for {
		frame, more := frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "reflect.") {
			return fmt.Sprintf(" (%s:%d)", frame.File[strings.LastIndexByte(frame.File, '/')+1:], frame.Line)
		}
		if !more {
			return ""
		}
	}
}
