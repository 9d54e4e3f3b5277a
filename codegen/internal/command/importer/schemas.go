package importer

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
)

// schemaTable holds the schema of each named type, for CRDs that have it as a field. Types that share
// a declaration may differ in their constraints, so markers on that could not say it.
type schemaTable struct {
	texts []string            // each after those that it refers to
	names map[string][]string // by text
}

var helperSchemas = map[string]server.Props{
	"JSON":        {XPreserveUnknownFields: new(true)},
	"Number":      {Type: "number"},
	"IntOrString": {XIntOrString: true, AnyOf: []server.Props{{Type: "integer"}, {Type: "string"}}},
}

func (p *printer) schemas() {
	table := schemaTable{names: map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(helperSchemas)) {
		if p.helpers[name] {
			table.add(name, helperSchemas[name])
		}
	}
	for _, k := range p.kinds {
		table.use(k.root, *k.spelled)
	}
	p.in(crdgen.SchemasFile)
	p.P("// nilsafe gen reads these schemas where a type of this package is a field of another API.\n")
	for _, text := range table.texts {
		p.P("%s%s %s", crdgen.SchemaDirective, strings.Join(table.names[text], ","), text)
	}
}

// add returns the first name that has this schema.
func (table *schemaTable) add(name string, s server.Props) string {
	data, _ := json.Marshal(s) // it was read from JSON
	text := graphicJSON(string(data))
	if table.names[text] == nil {
		table.texts = append(table.texts, text)
	}
	table.names[text] = append(table.names[text], name)
	return table.names[text][0]
}

// use returns s, the schema of a t, as its parent spells it: a reference, if t has a name,
// beside what belongs to that place rather than to the type.
func (table *schemaTable) use(t *goType, s server.Props) server.Props {
	if t.form <= reused {
		return s
	}
	s.Properties = maps.Clone(s.Properties)
	for _, f := range t.fields {
		if property, ok := s.Properties[f.json]; ok {
			s.Properties[f.json] = table.use(f.goType, property)
		}
	}
	inner := t
	if t.rest != nil {
		inner = t.rest
	}
	switch more := s.AdditionalProperties; {
	case inner.elem == nil:
	case s.Items != nil && s.Items.Schema != nil:
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(table.use(inner.elem, *s.Items.Schema))}
	case more != nil && more.Schema != nil:
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{
			Allows: true, Schema: new(table.use(inner.elem, *more.Schema)),
		}
	case more == nil && t.rest != nil:
		s.XPreserveUnknownFields = new(true) // an item may have that from its list
	}
	if t.kind != nil {
		spellResource(&s)
	}
	if t.name == "" {
		return s
	}
	place := server.Props{Description: s.Description, Default: s.Default, Nullable: s.Nullable}
	s.Description, s.Default, s.Nullable = "", nil, false
	place.Ref = new(table.add(t.name, s))
	return place
}

// spellResource adds what the server knows by itself at an object's root, and would prune in a field.
func spellResource(s *server.Props) {
	properties := map[string]server.Props{"apiVersion": {Type: "string"}, "kind": {Type: "string"}}
	maps.Copy(properties, s.Properties)
	metadata := properties["metadata"]
	metadata.Ref = new(crdgen.MetadataRef)
	properties["metadata"], s.Properties, s.Type, s.XEmbeddedResource = metadata, properties, "object", false
}
