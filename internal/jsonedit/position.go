package jsonedit

import (
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A position is what is declared about one value of a document.
type position struct {
	path     jsontree.Path
	goType   reflect.Type // without pointers; nil if unknown
	mergeKey string       // from the field's patchMergeKey tag
	managed  *managed     // may be nil
}

// managed is the union of an object's metadata.managedFields, with all items of a
// list taken as one. The server names items there by the list keys of the schema,
// so it tells those keys to a client that may not read the schema.
type managed struct {
	members map[string]*managed
	items   *managed
	keys    []string
}

func rootOf(document []byte, t reflect.Type) position {
	root, version := &managed{}, jsonscan.String(document, "apiVersion")
	for _, entry := range jsonscan.Items(jsonscan.Member(document, "metadata", "managedFields")) {
		if jsonscan.String(entry, "apiVersion") == version {
			root.add(jsonscan.Member(entry, "fieldsV1"))
		}
	}
	return position{goType: pointedTo(t), managed: root}
}

func (m *managed) add(fields []byte) {
	for step, below := range jsonscan.Members(fields) {
		switch kind, name, _ := strings.Cut(string(step), ":"); kind {
		case "f":
			if m.members == nil {
				m.members = map[string]*managed{}
			}
			if m.members[name] == nil {
				m.members[name] = &managed{}
			}
			m.members[name].add(below)
		case "k":
			for key := range jsonscan.Members([]byte(name)) {
				if !slices.Contains(m.keys, string(key)) {
					m.keys = append(m.keys, string(key))
				}
			}
			if m.items == nil {
				m.items = &managed{}
			}
			m.items.add(below)
		}
	}
}

func pointedTo(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func (p position) is(kind reflect.Kind) bool { return p.goType != nil && p.goType.Kind() == kind }

func (p position) member(name string) (m position) {
	m.path = p.path.With(jsontree.Field(name))
	if p.managed != nil {
		m.managed = p.managed.members[name]
	}
	if p.is(reflect.Map) {
		m.goType = pointedTo(p.goType.Elem())
	} else if p.is(reflect.Struct) {
		if f, ok := jsonfield.ByName(p.goType, name); ok {
			m.goType, m.mergeKey = pointedTo(f.Type), p.goType.FieldByIndex(f.Index).Tag.Get("patchMergeKey")
		}
	}
	return m
}

func (p position) item(i int) (item position) {
	item.path = p.path.With(jsontree.Index(i))
	if p.managed != nil {
		item.managed = p.managed.items
	}
	if p.is(reflect.Slice) || p.is(reflect.Array) {
		item.goType = pointedTo(p.goType.Elem())
	}
	return item
}

// listKeys returns the fields that are declared to identify the list's items.
func (p position) listKeys() []string {
	switch {
	case p.managed != nil && len(p.managed.keys) > 0:
		return p.managed.keys
	case p.mergeKey != "":
		return []string{p.mergeKey}
	}
	return nil
}
