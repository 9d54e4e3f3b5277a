package marker

import (
	"go/ast"
	"go/token"
	"strings"
	"sync"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

// CRDRegistry returns a new registry of controller-tools' CRD markers.
func CRDRegistry() *markers.Registry {
	r := &markers.Registry{}
	if err := crdmarkers.Register(r); err != nil {
		panic(err)
	}
	// Read as text: controller-tools rounds large integers and skips ref().
	asText := markers.Must(markers.MakeDefinition("default", markers.DescribesField, markers.RawArguments(nil)))
	_ = r.Register(asText) // fails only for unknown targets
	return r
}

var crdRegistry = sync.OnceValue(CRDRegistry)

var targetTypes = map[Target]markers.TargetType{
	Field: markers.DescribesField, Type: markers.DescribesType, Package: markers.DescribesPackage,
}

// Read returns the markers among some comments that have an effect on that target: ours, and those for
// CRDs. It is for code that another loader has parsed. What is malformed is left for gen to report.
func Read(target Target, groups ...*ast.CommentGroup) (ours Set, crd markers.MarkerValues) {
	crd = markers.MarkerValues{}
	for _, group := range groups {
		for i := 0; group != nil && i < len(group.List); i++ {
			switch line := Text(group.List[i]); {
			case !strings.HasPrefix(line, "+"):
			case strings.HasPrefix(line, Prefix):
				if m, err := Parse(line, token.NoPos); err == nil && m.Targets&target != 0 {
					ours = append(ours, m)
				}
			default:
				if def := crdRegistry().Lookup(line, targetTypes[target]); def != nil {
					if value, err := def.Parse(line); err == nil {
						crd[def.Name] = append(crd[def.Name], value)
					}
				}
			}
		}
	}
	return ours, crd
}
