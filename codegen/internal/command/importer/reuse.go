package importer

import (
	"cmp"
	"errors"
	"go/constant"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

const coreV1 = "k8s.io/api/core/v1"

// usual lists, in order, the types that a shape is taken for when others fit it too.
var usual = strings.Fields("Condition LabelSelector LocalObjectReference SecretKeySelector EnvVar " +
	"ResourceRequirements Container ObjectReference")

// catalog is the types of Kubernetes that can stand for a schema. They are read
// from the user's module, since a field that only a later release has would be lost there.
type catalog struct {
	api     *model.API
	structs []*model.Decl
	fields  map[types.Type]map[string]*model.Field
}

func loadCatalog(cfg load.Config) (*catalog, error) {
	cfg.Patterns = []string{coreV1, model.MetaV1}
	api, err := model.Load(cfg, model.Options{NoSchemas: true})
	if err != nil {
		return nil, err
	}
	if !api.Valid {
		return nil, errors.New("--reuse cannot read " + coreV1 + "; run go mod tidy, or go vet " + coreV1 +
			" to see why")
	}
	c := &catalog{api: api, fields: map[types.Type]map[string]*model.Field{}}
	for _, pkg := range api.Packages {
		for _, d := range pkg.Decls {
			// A pod's or a namespace's condition has the shape of many others, and no helper takes it.
			core := pkg.PkgPath == coreV1 && !strings.HasSuffix(d.Name(), "Condition")
			if d.Exported() && api.IsObject(d.Type()) && (core || slices.Contains(usual, d.Name())) {
				c.structs = append(c.structs, d)
			}
		}
	}
	return c, nil
}

func (c *catalog) fieldsOf(t types.Type) map[string]*model.Field {
	if c.fields[t] == nil {
		c.fields[t] = map[string]*model.Field{}
		for _, path := range c.api.Properties(t) {
			c.fields[t][path.Last().JSON] = path.Last()
		}
	}
	return c.fields[t]
}

// find returns the type that has the shape of the object under this property name, or nil.
func (c *catalog) find(s *server.Schema, name string) *model.Decl {
	type candidate struct {
		*model.Decl
		hints, rank int
	}
	var found []candidate
	for _, d := range c.structs {
		if len(s.Properties) == 0 || !c.holdsObject(d.Type(), s) {
			continue
		}
		next := candidate{Decl: d, hints: sharedWords(name, d.Name()), rank: slices.Index(usual, d.Name())}
		if next.rank < 0 {
			next.rank = len(usual)
		}
		// {name, value} is the shape of a sysctl, and of much else.
		if next.hints > 0 || !isTiny(s) {
			found = append(found, next)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return slices.MinFunc(found, func(a, b candidate) int {
		// The ecosystem's helpers take metav1's types, so those come before corev1's.
		return cmp.Or(cmp.Compare(b.Pkg().Path(), a.Pkg().Path()), cmp.Compare(b.hints, a.hints),
			cmp.Compare(a.rank, b.rank), cmp.Compare(len(a.Name()), len(b.Name())))
	}).Decl
}

// isTiny reports whether an object has at most two properties, and only scalars.
func isTiny(s *server.Schema) bool {
	return len(s.Properties) <= 2 && !slices.ContainsFunc(s.Names(), func(name string) bool {
		return s.Member(name).Inner() != nil || s.Member(name).Properties != nil
	})
}

// keepsEnum reports whether the schema has no enum, or the constants of t are just its values.
// The empty string does not count: to Kubernetes' types it is unset.
func keepsEnum(t types.Type, s *server.Schema) bool {
	named, ok := types.Unalias(t).(*types.Named)
	if len(s.Enum) == 0 || !ok {
		return len(s.Enum) == 0
	}
	values, constants := scope{`""`: true}, scope{`""`: true}
	for _, raw := range s.Enum {
		values[server.JSON(server.Decode(raw.Raw))] = true
	}
	declared := named.Obj().Pkg().Scope()
	for _, name := range declared.Names() {
		if c, ok := declared.Lookup(name).(*types.Const); ok && types.Identical(c.Type(), named) {
			constants[server.JSON(constant.Val(c.Val()))] = true
		}
	}
	return maps.Equal(values, constants)
}

var word = regexp.MustCompile(`ConfigMap|[A-Z][a-z]+|[A-Z]+`)

// sharedWords counts the words of a type's name that a property's name has, in the plural or shortened too.
func sharedWords(property, typ string) (n int) {
	if strings.HasSuffix(property, "Secrets") { // as in imagePullSecrets
		property += "Ref"
	}
	for _, w := range word.FindAllString(strings.ReplaceAll(typ, "Reference", "Ref"), -1) {
		if strings.Contains(strings.ToLower(property), strings.ToLower(w)) {
			n++
		}
	}
	return n
}

// holds reports whether t decodes what the schema admits, has a place for all of it, and has no other.
func (c *catalog) holds(t types.Type, s *server.Schema) bool {
	switch t = model.Deref(t); {
	case s == nil || !keepsEnum(t, s):
		return false
	case model.Is(t, model.MetaV1, "Time"), model.Is(t, model.MetaV1, "MicroTime"):
		return s.Format == "date-time"
	case s.Nullable:
		return false
	case model.Is(t, model.Resource, "Quantity"):
		return s.XIntOrString && s.Pattern != ""
	case model.Is(t, model.IntStr, "IntOrString"):
		return s.XIntOrString
	case model.Marshals(t):
		return false
	case model.IsBytes(t):
		return s.Format == "byte"
	case model.IsSlice(t):
		return s.Type == "array" && c.holds(model.Elem(t), s.Inner())
	case model.IsMap(t):
		return s.Type == "object" && len(s.Properties) == 0 && c.holds(model.Elem(t), s.Inner())
	case c.api.IsObject(t):
		return c.holdsObject(t, s)
	}
	switch basic, _ := t.Underlying().(*types.Basic); {
	case basic == nil:
		return false
	case basic.Kind() == types.Int32:
		return s.Type == "integer" && s.Format != "int64"
	default:
		return builtIns[s.Type] == basic.Name()
	}
}

func (c *catalog) holdsObject(t types.Type, s *server.Schema) bool {
	if s.Type != "object" || s.KeepsUnknown || s.AdditionalProperties != nil ||
		s.XEmbeddedResource && !model.Embeds(t, "TypeMeta") {
		return false
	}
	fields := c.fieldsOf(t)
	if len(fields) != len(s.Properties) {
		return false
	}
	for name := range s.Properties {
		if fields[name] == nil {
			return false
		}
	}
	for name := range s.Properties {
		if !c.holds(fields[name].Type(), s.Member(name)) || changesMeaning(fields[name], s, name) {
			return false
		}
	}
	return true
}

// changesMeaning reports whether a plain scalar's zero would be refused or replaced under this schema.
// A dropped "" is let pass, since Kubernetes' own schemas do that to it.
func changesMeaning(f *model.Field, parent *server.Schema, name string) bool {
	if !model.IsBasic(f.Type()) {
		return false
	}
	s := parent.Member(name)
	zero := map[string]server.Value{"string": "", "boolean": false, "integer": int64(0)}[s.Type]
	if !f.OmitsZero() {
		return !parent.Requires(name) && !s.Allows(zero)
	}
	return zero != "" && s.Allows(zero) && (parent.Requires(name) || s.Default != nil && !s.IsDefault(zero))
}
