package model_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

const shapesOfType = `// +groupName=example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type (
	Named         string
	OfBasic       = string
	OfNamed       = Named
	OfAlias       = OfNamed
	OfForeign     = corev1.Protocol
	FromForeign   corev1.Protocol
	OfDuration    = metav1.Duration
	// +kubebuilder:validation:Enum="1";"2";"100"
	Listed        string
	OfListed      = Listed
	Count         int32
	List          []string
	Pair          struct{ A string ~json:"a,omitempty"~ }
)
`

// Each marker stands in each place, on each shape of type, and the server's code must then refuse a value.
func TestEveryMarkerOnEveryShapeIsHonoured(t *testing.T) {
	const texts = "string Named OfBasic OfNamed OfAlias OfForeign FromForeign corev1.Protocol metav1.Duration " +
		"OfDuration Listed OfListed"
	type trial struct {
		about     string
		good, bad server.Value
	}
	var trials []trial
	var fields, declarations strings.Builder
	for _, c := range []struct{ marker, types, good, bad string }{
		{"MaxLength=2", texts + " resource.Quantity intstr.IntOrString", `"1"`, `"100"`},
		{"Pattern=`^1$`", texts + " resource.Quantity intstr.IntOrString", `"1"`, `"2"`},
		{"Enum=\"1\";\"3\"", texts, `"1"`, `"2"`},
		{`XValidation:rule="self != '2'"`, texts, `"1"`, `"2"`},
		{"Maximum=1", "int32 Count", `1`, `2`},
		{"MaxItems=1", "[]string List", `["a"]`, `["a","b"]`},
		{"MinProperties=1", "Pair corev1.Capabilities map[string]string", "", `{}`},
	} {
		for base := range strings.FieldsSeq(c.types) {
			add := func(comment, typ, around string) {
				wrap := func(v string) server.Value { return server.Decode(fmt.Appendf(nil, around, v)) }
				fmt.Fprintf(&fields, "%s\nF%d %s ~json:\"f%[2]d,omitempty\"~\n", comment, len(trials), typ)
				trials = append(trials, trial{
					fmt.Sprint(c.marker, " with ", base, " as ", typ), wrap(c.good), wrap(c.bad),
				})
			}
			comment := "// +kubebuilder:validation:" + c.marker
			add(comment, base, "%s")
			add(comment, "*"+base, "%s")
			add("// +kubebuilder:validation:items:"+c.marker, "[]"+base, "[%s]")
			for _, how := range []string{"Defined%d %s", "Alias%d = %s"} {
				declared := fmt.Sprintf(how, len(trials), base)
				name, _, _ := strings.Cut(declared, " ")
				fmt.Fprintf(&declarations, "%s\ntype %s\n", comment, declared)
				add("", name, "%s")
				add("", "*"+name, "%s")
				add("", "[]"+name, "[%s]")
				add("", "map[string]"+name, `{"k":%s}`)
			}
		}
	}
	source := shapesOfType + declarations.String() + testmod.Pool(fields.String())
	testmod.New(t, map[string]string{"v1/types.go": strings.ReplaceAll(source, "~", "`")})
	// A duration's own pattern would refuse these values.
	opts := model.Options{NeedCRDs: true, BoundsIfGenerated: true}
	api, err := model.Load(load.Config{Patterns: []string{"./v1"}}, opts)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(source, "\n")
	for _, d := range api.Diags.Sorted() {
		t.Errorf("%v\n%s", d, lines[max(0, d.Pos.Line-1)])
	}
	spec := api.Packages[0].Kinds[0].Schema.Member("spec")
	for i, c := range trials {
		s := spec.Member(fmt.Sprint("f", i))
		if s.Allows(c.bad) || !strings.HasPrefix(c.about, "MinProperties") && !s.Allows(c.good) {
			t.Errorf("%s: %s", c.about, server.JSON(s.Props))
		}
	}
}
