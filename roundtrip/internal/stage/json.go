package stage

import (
	"fmt"
	"reflect"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

func jsonStage(k *fieldtree.Kind) *Stage {
	return &Stage{
		Name:      JSON,
		IfItFails: "A legal object cannot be decoded or encoded, and one such object fails a whole List. Make the Go type take all that the schema allows, or narrow the schema.",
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
	zeroDroppedOrAdded := l.Written || l.New == nil && n.IsZero(l.Old)
	switch {
	case n.NeverEncoded != "":
		return n.NeverEncoded
	case n.NotInGo && l.Path[len(l.Path)-1].Kind == jsontree.KeyStep:
		return "The CRD allows members here that the Go struct has no place for, so a typed update erases them. Use a map or RawExtension, or close the schema."
	case n.NotInGo:
		return "The CRD has this property and the Go type has no field of that exact name, so a typed update erases it. Add the field, or correct its json tag."
	case l.Fault == compare.Respelled && l.Old == nil:
		return "Go has one nil for null and for unset. The field has no default, so both mean the same to the server."
	case l.Fault == compare.Respelled:
		return fmt.Sprintf("%s is written back as %s, so an update that changes nothing still raises the generation. Use a string if that matters.", value, jsontree.Text(l.New))
	case l.Fault == compare.Foreign:
		return n.GoName() + " belongs to another module, where zero means unset. Declare your own type if the difference matters."
	case l.Old == nil && !l.Written:
		return "The schema is nullable, and Go cannot tell null from unset. Remove nullable, or use a type that keeps null."
	case n.Field == nil || !zeroDroppedOrAdded:
		return "The value does not survive decoding and encoding. Look at the MarshalJSON and UnmarshalJSON of its type, and of the types around it."
	}
	var harm string
	switch {
	case l.Written && fallback != nil:
		harm = fmt.Sprintf("%s is written for an unset field, so the default %s never applies", jsontree.Text(l.New), jsontree.Text(fallback))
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

func safeShape(n *fieldtree.Node) string {
	f := n.Field
	switch kind := f.Type.Kind(); {
	case n.Foreign:
		return n.GoName() + " belongs to another module: declare your own type, or drop the default."
	case kind == reflect.Slice || kind == reflect.Map:
		if f.OmitEmpty || !f.OmitZero {
			return fmt.Sprintf("Tag %s `json:\"%s,omitzero\"`, without omitempty.", n.GoName(), f.Name)
		}
	case kind != reflect.Pointer:
		return fmt.Sprintf("Make %s a *%s, tagged `json:\"%s,omitempty\"`.", n.GoName(), f.Type, f.Name)
	case !f.OmitEmpty && !f.OmitZero:
		return fmt.Sprintf("Tag %s `json:\"%s,omitempty\"`.", n.GoName(), f.Name)
	}
	return n.GoName() + " has a safe shape, so look at the MarshalJSON, UnmarshalJSON and IsZero methods around it."
}
