package roundtrip

import (
	"fmt"
	"reflect"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// encodingAdvice explains a loss between JSON and Go, and how to end it.
func encodingAdvice(l loss) string {
	n := l.node
	value, fallback := jsontree.Text(l.old), n.schema.Default
	switch {
	case n.silent != "":
		return n.silent
	case n.notInGo && l.path[len(l.path)-1].Kind == jsontree.KeyStep:
		return "The CRD allows members here that the Go struct has no place for, so a typed update erases them. Use a map or RawExtension, or close the schema."
	case n.notInGo:
		return "The CRD has this property and the Go type has no field of that exact name, so a typed update erases it. Add the field, or correct its json tag."
	case l.fault == Respelled && l.old == nil:
		return "Go has one nil for null and for unset. The field has no default, so both mean the same to the server."
	case l.fault == Respelled:
		return fmt.Sprintf("%s is written back as %s, so an update that changes nothing still raises the generation. Use a string if that matters.", value, jsontree.Text(l.new))
	case l.fault == Foreign:
		return n.goName() + " belongs to another module, where zero means unset. Declare your own type if the difference matters."
	case l.old == nil && !l.written:
		return "The schema is nullable, and Go cannot tell null from unset. Remove nullable, or use a type that keeps null."
	case n.field == nil || l.new != nil && !l.written || !l.written && !n.isZero(l.old):
		return "The value does not survive decoding and encoding. Look at the MarshalJSON and UnmarshalJSON of its type, and of the types around it."
	}
	var harm string
	switch {
	case l.written && fallback != nil:
		harm = fmt.Sprintf("%s is written for an unset field, so the default %s never applies", jsontree.Text(l.new), jsontree.Text(fallback))
	case l.written && l.new == nil:
		harm = "null is written for an unset field, which server-side apply rejects"
	case l.written:
		harm = jsontree.Text(l.new) + " is written although nobody set it"
	case fallback != nil:
		harm = fmt.Sprintf("%s is omitted, so the default %s replaces it", value, jsontree.Text(fallback))
	case n.required:
		harm = value + " is omitted, so the server rejects the object for a missing required field"
	default:
		harm = value + " is omitted, so it cannot be told from unset"
	}
	advice := harm + ". " + safeShape(n)
	if l.written && l.new != nil && !n.described {
		advice += " If it is a required field, say so with roundtrip.CRDs."
	}
	return advice
}

func safeShape(n *node) string {
	f := n.field
	switch kind := f.Type.Kind(); {
	case n.foreign:
		return n.goName() + " belongs to another module: declare your own type, or drop the default."
	case kind == reflect.Slice || kind == reflect.Map:
		if f.OmitEmpty || !f.OmitZero {
			return fmt.Sprintf("Tag %s `json:\"%s,omitzero\"`, without omitempty.", n.goName(), f.Name)
		}
	case kind != reflect.Pointer:
		return fmt.Sprintf("Make %s a *%s, tagged `json:\"%s,omitempty\"`.", n.goName(), f.Type, f.Name)
	case !f.OmitEmpty && !f.OmitZero:
		return fmt.Sprintf("Tag %s `json:\"%s,omitempty\"`.", n.goName(), f.Name)
	}
	return n.goName() + " has a safe shape, so look at the MarshalJSON, UnmarshalJSON and IsZero methods around it."
}

// advise gives every loss the same advice.
func advise(losses []loss, advice string) []loss {
	for i := range losses {
		losses[i].advice = advice
	}
	return losses
}
