package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"go/token"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/mod/module"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Users' code depends on every rule in this file; docs/import.md states them.

// The most characters in the name of a type below a kind. A hash stands for the rest.
const (
	maxName        = 60
	maxNameOnReuse = 400 // above what real CRDs have
)

var initialisms = strings.Fields(
	"acl api ca cidr cpu dns fqdn gid gpu grpc http https id ip json ssh ssl tcp tls ttl udp uid uri url uuid xml yaml")

// identifier turns any text into an exported Go name without underscores.
func identifier(text string) string {
	var name []rune
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		if head := word[:len(word)-len(strings.TrimLeftFunc(word, unicode.IsLower))]; slices.Contains(initialisms,
			head) {
			word = strings.ToUpper(head) + word[len(head):]
		}
		runes := []rune(word)
		name = append(append(name, unicode.ToUpper(runes[0])), runes[1:]...)
	}
	if len(name) == 0 || !unicode.IsUpper(name[0]) {
		return "X" + string(name)
	}
	return string(name)
}

func digest(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}

var (
	lowerCamel = regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`)
	anyCamel   = regexp.MustCompile(`^[a-zA-Z0-9]+$`)
)

// identifiers names each of a set of siblings. Where several would get one
// name, the most conventional spelling keeps it and each other one adds a digest
// of its own text, so that a third sibling renumbers nothing.
func identifiers(texts []string) map[string]string {
	rank := func(text string) int {
		switch {
		case lowerCamel.MatchString(text):
			return 0
		case anyCamel.MatchString(text):
			return 1
		}
		return 2
	}
	names, taken := make(map[string]string, len(texts)), scope{}
	for _, text := range slices.SortedFunc(slices.Values(texts), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	}) {
		name := identifier(text)
		if taken[name] {
			name += "_" + digest(text, 4)
		}
		names[text] = taken.claim(name)
	}
	return names
}

// scope is the names that are taken in a package or a struct.
type scope map[string]bool

func newScope(names ...string) scope {
	s := scope{}
	for _, name := range names {
		s[name] = true
	}
	return s
}

// claim takes the name, with as many underscores added as make it free, and its
// forms: patterns in which * stands for it.
func (s scope) claim(name string, forms ...string) string {
	forms = append([]string{"*"}, forms...)
	for slices.ContainsFunc(forms, func(form string) bool { return s[strings.Replace(form, "*", name, 1)] }) {
		name += "_"
	}
	for _, form := range forms {
		s[strings.Replace(form, "*", name, 1)] = true
	}
	return name
}

func packageScope() scope {
	return newScope("AddToScheme", "GroupVersion", "SchemeGroupVersion", "RegisterDefaults", "RegisterConversions",
		"JSON", "NewJSON", "Number", "NewNumber", "IntOrString", "FromInt", "FromString")
}

const (
	restField  = "AdditionalProperties"
	nullSuffix = "IsNull"
)

// nameFields gives each field a name that clashes with no method and no
// accessor of another. Shorter names go first, so foo keeps Foo beside getFoo.
func nameFields(t *goType) {
	taken := newScope("DeepCopy", "DeepCopyInto", "DeepCopyObject", "DeepEqual", "ApplyDefaults", "MarshalJSON",
		"UnmarshalJSON")
	if t.rest != nil {
		taken.claim(restField, "Get*")
	}
	if t.resource {
		taken.reserve(reflect.TypeFor[metav1.ObjectMeta]())
	}
	if t.kind != nil {
		taken.reserve(reflect.TypeFor[metav1.TypeMeta]())
	}
	for _, f := range slices.SortedStableFunc(slices.Values(t.fields), func(a, b *field) int {
		return cmp.Compare(len(a.name), len(b.name))
	}) {
		forms := []string{"Get*", "Has*", "Set*", "Ensure*", "Clear*"}
		if f.nullable {
			forms = append(forms, "IsNull*", "Nullify*", "*"+nullSuffix)
		}
		f.name = taken.claim(f.name, forms...)
	}
}

// reserve takes the names that Kubernetes code expects of an embedded struct.
func (s scope) reserve(embedded reflect.Type) {
	s[embedded.Name()], s["GroupVersionKind"] = true, true
	for f := range embedded.Fields() {
		s[f.Name] = true
	}
	for m := range reflect.PointerTo(embedded).Methods() {
		if strings.HasPrefix(m.Name, "Get") || strings.HasPrefix(m.Name, "Set") {
			s[m.Name] = true
		}
	}
}

// typeName names the type at a place. It depends on nothing else in the CRD.
func typeName(at schemaPath, longest int) string {
	kind, segments := at.name, at.segments
	parts := append([]string{kind + segments[0]}, segments[1:]...)
	if at.given != "" {
		parts = append([]string{at.given}, segments[at.givenAt:]...)
	} else if segments[0] == "Spec" && len(segments) > 1 {
		parts[0] = kind
	}
	name := strings.Join(parts, "_")
	if len([]rune(name)) <= longest || len(parts) == 1 && at.given != "" {
		return name
	}
	const digits = 6
	short := []rune(kind + "_" + segments[len(segments)-1])
	return string(short[:min(len(short), maxName-digits-1)]) + "_" + digest(name, digits)
}

// folderName makes a group or version usable in an import path. The go command
// gives some names a meaning, and refuses those of Windows devices.
func folderName(name string) string {
	if module.CheckImportPath(name) != nil || slices.Contains([]string{"internal", "vendor", "testdata"}, name) {
		return "x_" + name
	}
	return name
}

func packageName(version string) string {
	name := strings.ReplaceAll(version, "-", "_")
	if token.IsKeyword(name) || slices.Contains([]string{"main", "init", "documentation"}, name) ||
		strings.HasSuffix(name, "_test") {
		return name + "_"
	}
	return name
}

// fitsTag reports whether every Kubernetes codec reads the name from a json tag.
func fitsTag(name string) bool {
	return name != "" && name != "-" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}
