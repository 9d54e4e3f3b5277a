package importer

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/gowriter"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// The files that import writes into a package beside those of gen.
const (
	docFile     = "zz_imported.doc.go"
	typesFile   = "zz_imported.types.go"
	aliasesFile = "zz_imported.aliases.go"
	wireFile    = "zz_imported.wire.go"
)

var importedFiles = []string{docFile, typesFile, aliasesFile, wireFile, crdgen.SchemasFile, RecordFile}

// wireSources is the package wire, whose declarations are copied into the
// packages that need them, so that those depend on nothing of ours.
//
//go:embed wire/json.go wire/number.go wire/intorstring.go wire/object.go
var wireSources embed.FS

// printer writes one package's files.
type printer struct {
	*goPackage
	files          map[string]*gowriter.File
	*gowriter.File // the current one
}

// in makes a file the current one, and adds imports to it.
func (p *printer) in(name string, imports ...string) {
	if p.files[name] == nil {
		p.files[name] = &gowriter.File{}
	}
	p.File = p.files[name]
	for _, imported := range imports {
		p.Import(imported, importName(imported), nil)
	}
}

func importName(imported string) string {
	if path.Base(imported) == "v1" {
		return path.Base(path.Dir(imported)) + "v1"
	}
	return path.Base(imported)
}

// importFor adds to the current file the package that spelling t needs.
func (p *printer) importFor(t *goType) {
	for t.name == "" {
		t = t.elem
	}
	if t.form == reused {
		p.Import(t.from, importName(t.from), nil)
	}
}

// sources returns the package's declarations by file name.
func (pkg *goPackage) sources() (map[string][]byte, error) {
	p := &printer{goPackage: pkg, files: map[string]*gowriter.File{docFile: {}}}
	sharers := map[int][]*goType{}
	for _, t := range slices.SortedStableFunc(slices.Values(p.named), func(a, b *goType) int {
		return cmp.Compare(a.precedence(), b.precedence())
	}) {
		sharers[t.shape] = append(sharers[t.shape], t)
	}
	for _, t := range p.named {
		if first := sharers[t.shape][0]; t == first {
			p.in(typesFile)
			p.declaration(sharers[t.shape])
		} else {
			p.in(aliasesFile)
			p.alias(t, first)
		}
		p.constants(t)
	}
	p.scheme()
	p.copyHelpers()
	p.schemas()

	out := map[string][]byte{}
	for name, f := range p.files {
		top := load.Import.Header() + "\n"
		if name == docFile {
			top += p.doc()
		}
		var err error
		if out[name], err = f.Source(top, packageName(p.version)); err != nil {
			return nil, fmt.Errorf("the generated %s of %s/%s is not Go: %w", name, p.group, p.version, err)
		}
	}
	return out, nil
}

var hashed = regexp.MustCompile(`_[0-9a-f]{6}_*$`)

// alias has a comment only if its name does not spell its path.
func (p *printer) alias(t, first *goType) {
	if t.given || hashed.MatchString(t.name) {
		p.Text(comment(t.summary()))
	}
	p.P("type %s = %s", t.name, first.name)
}

// precedence is least for the type whose name a shared declaration gets.
func (t *goType) precedence() int {
	if t.given {
		return 0
	}
	return t.depth
}

// numeric finds a word that the parser of markers would read as a number.
var numeric = regexp.MustCompile(`\b\d`)

func (p *printer) doc() string {
	word := func(text string) string {
		if numeric.MatchString(text) {
			return markerString(text)
		}
		return text
	}
	text := fmt.Appendf(nil, "\n// Package %s holds nil-safe types for these kinds of %s/%s:\n//\n",
		packageName(p.version), p.group, p.version)
	for _, k := range p.kinds {
		text = fmt.Appendf(text, "//   - %s\n", k.crd.Spec.Names.Kind)
	}
	return string(text) +
		fmt.Sprintf("//\n// Their CRDs belong to someone else, so generators are told to write none.\n//\n"+
			"// +groupName=%s\n// +versionName=%s\n// +kubebuilder:skip", word(p.group), word(p.version))
}

func (t *goType) summary() string {
	if t.kind != nil {
		return fmt.Sprintf("%s is the resource %s of %s/%s.", t.name, t.kind.crd.Spec.Names.Kind, t.kind.crd.Spec.Group,
			t.kind.version)
	}
	const longest = 200
	path := []rune(oneLine(t.path))
	if len(path) > longest {
		path = append([]rune("..."), path[len(path)-longest:]...)
	}
	return fmt.Sprintf("%s is the type of %s.", t.name, string(path))
}

// descriptions returns each different description that the places sharing one
// declaration have. All but the first place's say where they are from.
func descriptions(sharers []*goType, of func(*goType) string) []string {
	var out []string
	seen := map[string]bool{"": true}
	for i, t := range sharers {
		text := strings.TrimSpace(of(t))
		if seen[text] {
			continue
		}
		if seen[text] = true; i > 0 {
			text = "In " + t.name + ": " + text
		}
		out = append(out, text)
	}
	return out
}

// itemNotes returns what is said of items that have no declaration to say it on.
func (t *goType) itemNotes() (text string) {
	for t = t.elem; t != nil && (t.name == "" || t.form <= reused); t = t.elem {
		if t.doc != "" {
			text += "\n\nEach item: " + t.doc
		}
		if len(t.values) > 0 {
			text += "\n\nEach item is one of " + server.JSON(t.values) + "."
		}
	}
	return text
}

func (p *printer) declaration(sharers []*goType) {
	t := sharers[0]
	paragraphs := append([]string{t.summary()},
		descriptions(sharers, func(t *goType) string { return t.doc + t.itemNotes() })...)
	if t.kind != nil {
		paragraphs = append(paragraphs, t.kind.deprecation)
	}
	p.Text(comment(paragraphs...))
	switch t.form {
	case enum:
		var quoted []string
		for _, value := range t.texts() {
			quoted = append(quoted, markerString(value))
		}
		if len(quoted) > 0 {
			p.P("//\n// +kubebuilder:validation:Enum=%s", strings.Join(quoted, ";"))
		}
		p.P("type %s string\n", t.name)
	case object:
		p.object(sharers)
	default:
		p.importFor(t.elem)
		p.P("type %s %s\n", t.name, t.spellContainer())
		p.itemDefaults(t)
	}
}

// texts returns the different strings in an enum.
func (t *goType) texts() (texts []string) {
	seen := map[string]bool{}
	for _, value := range t.values {
		if text, ok := value.(string); ok && !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return texts
}

func (p *printer) constants(t *goType) {
	texts := t.texts()
	if t.form != enum || len(texts) == 0 {
		return
	}
	names := identifiers(texts)
	p.P("// The values of %s.\nconst (", t.name)
	for _, text := range texts {
		p.P("%s %s = %q", p.scope.claim(t.name+"_"+names[text]), t.name, text)
	}
	p.P(")\n")
}

func (p *printer) object(sharers []*goType) {
	t := sharers[0]
	if t.kind != nil {
		p.P("//\n// +kubebuilder:object:root=true")
	}
	p.P("type %s struct {", t.name)
	if t.kind != nil {
		p.P("metav1.TypeMeta %s", tag("json", ",inline"))
	}
	if t.resource {
		p.in(typesFile, model.MetaV1)
		p.P("metav1.ObjectMeta %s\n", tag("json", "metadata,omitzero"))
	}
	for i, f := range t.fields {
		p.field(f, descriptions(sharers, func(t *goType) string { return t.fields[i].doc + t.fields[i].itemNotes() }))
	}
	if t.rest != nil {
		p.importFor(t.rest)
		p.P("%s%s %s %s", comment(restField+" holds the members that the schema does not name."+t.rest.itemNotes()),
			restField, t.rest.spell(), tag("json", "-", model.ImportTag, model.RestRole))
	}
	p.P("}\n")
	if k := t.kind; k != nil {
		p.P("// %s is a list of %s.\n//\n// +kubebuilder:object:root=true\ntype %[1]s struct {", k.listName, k.name)
		p.P("metav1.TypeMeta %s\nmetav1.ListMeta %s\n", tag("json", ",inline"), tag("json", "metadata,omitzero"))
		p.P("Items []%s %s\n}\n", k.name, tag("json", "items,omitzero"))
	}
	if t.ownEncoding() {
		p.encoding(t)
	}
}

func (p *printer) field(f *field, paragraphs []string) {
	integers := !slices.ContainsFunc(f.values, func(v any) bool {
		n, _ := v.(json.Number)
		_, err := n.Int64()
		return err != nil
	})
	if len(f.values) > 0 && f.form != enum && !integers {
		paragraphs = append(paragraphs, "It is one of "+server.JSON(f.values)+".")
	}
	p.Text(comment(paragraphs...))
	if len(f.values) > 0 && integers {
		p.P("// +kubebuilder:validation:Enum=%s",
			strings.ReplaceAll(strings.Trim(server.JSON(f.values), "[]"), ",", ";"))
	}
	p.P("// +%s", map[bool]string{true: "required", false: "optional"}[f.required])
	if f.nullable {
		p.P("// +nullable")
	}
	if len(f.keys) > 0 && f.form == list {
		p.P("// +listType=map")
		for _, key := range f.keys {
			p.P("// +listMapKey=%s", markerString(key))
		}
	}
	if f.fallback != "" {
		p.P("// +default=%s", f.fallback)
	}
	p.importFor(f.goType)
	typ, tags := "*"+f.spell(), tag("json", f.json+",omitempty")
	if f.isContainer() {
		typ, tags = f.spell(), tag("json", f.json+",omitzero")
	}
	if !fitsTag(f.json) {
		tags = tag("json", "-", model.ImportTag, model.NameRole+f.json)
	}
	p.P("%s %s %s", f.name, typ, tags)
	if f.nullable {
		p.P("// %s%s makes a nil %[1]s null rather than unset.", f.name, nullSuffix)
		p.P("%s%s bool %s", f.name, nullSuffix, tag("json", "-", model.ImportTag, model.NullRole+f.name))
	}
	p.P("")
}

// encoding prints the marshalers of a struct that tags cannot describe.
func (p *printer) encoding(t *goType) {
	p.helpers["object"] = true
	p.in(wireFile)
	p.P("func (x *%s) members() []member {\nreturn []member{", t.name)
	if t.kind != nil {
		p.P(`{"apiVersion", &x.APIVersion, nil},` + "\n" + `{"kind", &x.Kind, nil},`)
	}
	if t.resource {
		p.P(`{"metadata", &x.ObjectMeta, nil},`)
	}
	for _, f := range t.fields {
		null := "nil"
		if f.nullable {
			null = "&x." + f.name + nullSuffix
		}
		p.P("{%q, &x.%s, %s},", f.json, f.name, null)
	}
	p.P("}\n}\n")
	encode, decode := "noRest(nil)", "(*noRest)(nil)"
	if t.rest != nil {
		p.importFor(t.rest)
		encode, decode = "x."+restField, "&x."+restField
		p.P("// Get%s returns the members that the schema does not name, or nil if x is nil.", restField)
		p.P("func (x *%s) Get%s() %s {\nif x == nil {\nreturn nil\n}\nreturn x.%[2]s\n}\n", t.name, restField,
			t.rest.spell())
	}
	p.P("// MarshalJSON implements json.Marshaler.")
	p.P("func (x %s) MarshalJSON() ([]byte, error) {\nreturn marshalObject(x.members(), %s)\n}\n", t.name, encode)
	p.P("// UnmarshalJSON implements json.Unmarshaler.")
	p.P("func (x *%s) UnmarshalJSON(data []byte) error {\nreturn unmarshalObject(data, x.members(), %s)\n}\n", t.name,
		decode)
}

// itemDefaults prints the ApplyDefaults of a list or map whose items have a default.
func (p *printer) itemDefaults(t *goType) {
	item := t.elem
	if item.fallback == "" || item.nullable {
		return // gen's is right
	}
	p.in(wireFile, "encoding/json")
	p.P("// ApplyDefaults puts the items' default in the place of each null, as the API\n// server does, " +
		"and fills in the defaults below.")
	p.P("func (x *%s) ApplyDefaults() {\nif x == nil {\nreturn\n}\nfor at, item := range *x {", t.name)
	p.P("if %s == nil {", map[bool]string{true: "item.Raw", false: "item"}[item.isJSON()])
	p.P("_ = json.Unmarshal([]byte(%q), &item) // checked on import\n}", item.fallback)
	if item.form == object || item.isContainer() {
		p.P("item.ApplyDefaults()")
	}
	p.P("(*x)[at] = item\n}\n}\n")
}

// scheme prints an AddToScheme if gen's, which takes a Go name for the kind's, would be wrong.
func (p *printer) scheme() {
	if !slices.ContainsFunc(p.kinds, func(k *kind) bool {
		return k.name != k.crd.Spec.Names.Kind || k.listName != k.listKind()
	}) {
		return
	}
	p.in(wireFile, model.MetaV1, model.Runtime, model.Runtime+"/schema")
	p.P("// GroupVersion is the API group and version of this package's kinds.")
	p.P("var GroupVersion = schema.GroupVersion{Group: %q, Version: %q}\n", p.group, p.version)
	p.P("// SchemeGroupVersion is the group and version, under the name that generated clients use.\nvar " +
		"SchemeGroupVersion = GroupVersion\n")
	p.P("// AddToScheme registers this package's kinds.\nfunc AddToScheme(s *runtime.Scheme) error {")
	for _, k := range p.kinds {
		p.P("s.AddKnownTypeWithName(GroupVersion.WithKind(%q), &%s{})", k.crd.Spec.Names.Kind, k.name)
		p.P("s.AddKnownTypeWithName(GroupVersion.WithKind(%q), &%s{})", k.listKind(), k.listName)
	}
	p.P("metav1.AddToGroupVersion(s, GroupVersion)\nreturn nil\n}\n")
}

func (p *printer) copyHelpers() {
	for _, name := range slices.Sorted(maps.Keys(p.helpers)) {
		text, _ := wireSources.ReadFile("wire/" + strings.ToLower(name) + ".go") // embedded above
		file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly)
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			p.in(wireFile)
			p.Import(imported, cmp.Or(spec.Name, ast.NewIdent(path.Base(imported))).Name, nil)
		}
		p.Text(string(text[file.Decls[len(file.Decls)-1].End()-file.FileStart:]))
	}
}
