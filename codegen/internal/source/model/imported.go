package model

import (
	"cmp"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// A struct from nilsafe import that has its own encoding keeps what a json tag
// cannot express in fields tagged json:"-". A second tag says what each is for.
const (
	ImportTag = "nilsafe"
	// NameRole precedes the field's JSON name, which a json tag cannot hold.
	NameRole = "name="
	// NullRole precedes the Go name of the field whose null this bool records.
	NullRole = "null="
	// RestRole is the map of the members that the schema does not name.
	RestRole = "rest"
)

// KeepsAll reports whether t's own encoding is import's, which loses nothing.
func (a *API) KeepsAll(t types.Type) bool {
	m := OwnMethod(t, "MarshalJSON")
	return m != nil && a.Author(m) == load.Import
}

// readRole applies the second tag of a hidden field.
func (f *Field) readRole(tag string) {
	role := reflect.StructTag(tag).Get(ImportTag)
	if !f.Hidden || role == "" {
		return
	}
	if name, ok := strings.CutPrefix(role, NameRole); ok {
		f.JSON, f.Hidden, f.OmitZero, f.Renamed = cmp.Or(name, `""`), false, true, true
	} else if name, ok := strings.CutPrefix(role, NullRole); ok {
		// The flag follows its field.
		for _, other := range slices.Backward(f.Owner.Fields) {
			if other.Name() == name {
				other.NullFlag = f
				break
			}
		}
	}
	f.Rest = role == RestRole
}
