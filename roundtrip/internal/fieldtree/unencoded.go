package fieldtree

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// addUnencodedFields marks the fields of the struct at n that JSON never carries.
func (b builder) addUnencodedFields(n *Node) {
	mark := func(name string, t reflect.Type, optedOut bool, why string) {
		c := n.byName[name]
		for _, other := range n.Fields {
			if other.NotInGo && strings.EqualFold(other.Name(), name) {
				c = other
			}
		}
		if inCRDAlone := c != nil && c.NotInGo; optedOut && n.Described && !inCRDAlone {
			return
		}
		if c == nil {
			c = b.addMember(n, name, t)
			c.NotInGo = true
		}
		c.NeverEncoded = why
	}
	for _, f := range jsonfield.Hidden(n.Type) {
		if !b.IsForeign(f.Owner) {
			mark(f.Name, f.Type, false, fmt.Sprintf("%s.%s is never encoded: "+
				"another field has the JSON name %q too. Rename or remove one.", f.Owner.Name(), f.GoName, f.Name))
		}
	}
	owners := []reflect.Type{n.Type}
	for _, f := range jsonfield.Of(n.Type) {
		if !slices.Contains(owners, f.Owner) && !b.IsForeign(f.Owner) {
			owners = append(owners, f.Owner)
		}
	}
	for _, owner := range owners {
		for i := range owner.NumField() {
			f := owner.Field(i)
			tag, goName := f.Tag.Get("json"), owner.Name()+"."+f.Name
			switch name, _, _ := strings.Cut(tag, ","); {
			case gotype.JSONType(gotype.Indirect(f.Type)) == "" || f.Anonymous:
			case tag == "-" && f.IsExported():
				mark(lowerCamel(f.Name), f.Type, true,
					goName+` is tagged json:"-", so its value is never stored. Give it a JSON name.`)
			case tag != "-" && name != "" && !f.IsExported():
				mark(name, f.Type, false, goName+" is unexported, so its tag does nothing. Export it.")
			}
		}
	}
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
