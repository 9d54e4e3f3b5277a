package stage

import (
	"fmt"
	"reflect"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

func jsonStage(k *fieldtree.Kind) *Stage {
	return &Stage{
		Name: JSON,
		IfItFails: "A legal object cannot be decoded or encoded, and one such object fails a whole List. " +
			"Make the Go type take all that the schema allows, or narrow the schema.",
		run: func(s *Subject) (Result, error) {
			losses := compare.Documents(k, compare.Encoded, s.Doc, s.Tree)
			for i, l := range losses {
				losses[i].Advice = encodingAdvice(l)
			}
			return Result{Losses: losses}, nil
		},
	}
}

// encodingAdvice explains a loss between JSON and Go, and how to end it.
func encodingAdvice(l compare.Loss) string {
	n := l.Node
	value, fallback := jsontree.Text(l.Old), n.Schema.Default
	zeroDroppedOrAdded := l.Written || l.Zero != 0 || l.New == nil && n.IsZero(l.Old)
	switch {
	case n.NeverEncoded != "":
		return n.NeverEncoded
	case n.NotInGo && l.Path[len(l.Path)-1].Kind == jsontree.KeyStep:
		return "The CRD allows members here that the Go struct has no place for, so a typed update erases them. " +
			"Use a map or RawExtension, or close the schema."
	case n.NotInGo:
		return "The CRD has this property and the Go type has no field of that exact name, " +
			"so a typed update erases it. Add the field, or correct its json tag."
	case l.Fault == compare.Respelled && l.Old == nil:
		return "Go has one nil for null and for unset. The field has no default, so both mean the same to the server."
	case l.Fault == compare.Respelled:
		return fmt.Sprintf("%s is written back as %s, so an update that changes nothing still raises the "+
			"generation. Use a string if that matters.", value, jsontree.Text(l.New))
	case l.Fault == compare.Foreign:
		return n.GoName() + " belongs to another module, where zero means unset. " +
			"Declare your own type if the difference matters."
	case l.Old == nil && l.New != nil && !l.Written && n.Field == nil && n.Type != nil:
		return fmt.Sprintf("null is written as a zero, which nobody declared. Make each a *%s, or remove nullable.",
			n.TypeName(n.Type))
	case l.Old == nil && l.New == nil && !l.Written:
		return "The schema is nullable, and Go cannot tell null from unset. Remove nullable, " +
			"or use a type that keeps null."
	case n.Field == nil || !zeroDroppedOrAdded:
		return "The value does not survive decoding and encoding. " +
			"Look at the MarshalJSON and UnmarshalJSON of its type, and of the types around it."
	}
	var harm string
	switch {
	case l.Old == nil && !l.Written:
		harm = "null is written as a zero, which nobody declared"
	case l.Written && fallback != nil:
		harm = fmt.Sprintf("%s is written for an unset field, so the default %s never applies", jsontree.Text(l.New),
			jsontree.Text(fallback))
	case l.Written && l.New == nil:
		harm = "null is written for an unset field, which server-side apply rejects"
	case l.Written:
		harm = jsontree.Text(l.New) + " is written although nobody set it"
	case fallback != nil:
		harm = fmt.Sprintf("%s is omitted, so the default %s replaces it", value, jsontree.Text(fallback))
	case n.Required:
		harm = value + " is omitted, so the server rejects the object for a missing required field"
	default:
		harm = value + " is omitted, so it cannot be told from unset"
	}
	advice := harm + ". " + safeShape(n)
	if l.Written && l.New != nil && !n.Described {
		advice += " If it is a required field, say so with roundtrip.CRDs."
	}
	return advice
}

// safeShape names the shape that keeps the value: the same that "nilsafe check" advises.
func safeShape(n *fieldtree.Node) string {
	f := n.Field
	tag := func(option string) string { return fmt.Sprintf("`json:\"%s,%s\"`", f.Name, option) }
	_, hasIsZero := reflect.PointerTo(gotype.Indirect(f.Type)).MethodByName("IsZero")
	switch kind := f.Type.Kind(); {
	case n.Foreign:
		return n.GoName() + " belongs to another module: declare your own type, or drop the default."
	case (kind == reflect.Slice || kind == reflect.Map) && hasIsZero:
		return fmt.Sprintf("Tag %s %s, and have its IsZero accept only nil.", n.GoName(), tag("omitzero"))
	case kind == reflect.Slice || kind == reflect.Map:
		if f.OmitEmpty || !f.OmitZero {
			return fmt.Sprintf("Tag %s %s, without omitempty.", n.GoName(), tag("omitzero"))
		}
	case kind == reflect.Pointer && f.OmitZero && hasIsZero:
		return fmt.Sprintf("Tag %s %s, without omitzero.", n.GoName(), tag("omitempty"))
	case kind == reflect.Pointer || kind == reflect.Interface:
		if !f.OmitEmpty && !f.OmitZero {
			return fmt.Sprintf("Tag %s %s.", n.GoName(), tag("omitempty"))
		}
	case n.IsValueStruct() && !f.OmitZero && forbidsZero(n):
		return fmt.Sprintf("Tag %s %s, without omitempty.", n.GoName(), tag("omitzero"))
	default:
		return fmt.Sprintf("Make %s a *%s, tagged %s.", n.GoName(), n.TypeName(f.Type), tag("omitempty"))
	}
	return n.GoName() + " has a safe shape, so look at the MarshalJSON, UnmarshalJSON and IsZero methods around it."
}

// forbidsZero reports whether the schema refuses the objects that decode to a
// zero struct, so that omitting that struct loses nothing.
func forbidsZero(n *fieldtree.Node) bool {
	written, _ := gotype.Sample(n.Type, 0)
	if n.OwnEncoding || n.Schema.Allows(map[string]any{}) || n.Schema.Allows(written) {
		return false
	}
	required := map[string]any{}
	for _, m := range n.Fields {
		if m.Required && m.Field != nil && !gotype.IsNilable(m.Field.Type) {
			required[m.Name()], _ = gotype.Sample(m.Type, 0)
		}
	}
	return !n.Schema.Allows(required)
}
