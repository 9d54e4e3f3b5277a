package model_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

const shapesOfType = `// +groupName=example.com
package v1

import (
	"time"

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
	OfCount       = Count
	// +kubebuilder:validation:Enum=1;2
	Level         int32
	// +kubebuilder:validation:Enum="1";"2";"100"
	ListedSpan    = metav1.Duration
	// +kubebuilder:validation:MaxLength=9
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=~^[0-9]~
	// +kubebuilder:validation:XValidation:rule="self != 'x'"
	Bounded       string
	List          []string
	OfList        = List
	Table         map[string]string
	Pair          struct{ Name string ~json:"name,omitempty"~ }
	OfPair        = Pair
)
`

// Each marker stands in each place, on each shape of type, and the server's code must then refuse a value.
// The same type takes that value where the marker does not stand.
func TestEveryMarkerOnEveryShapeIsHonoured(t *testing.T) {
	const texts = "string Named OfBasic OfNamed OfAlias OfForeign FromForeign corev1.Protocol metav1.Duration " +
		"OfDuration Listed OfListed ListedSpan Bounded"
	const numbers = "int32 Count OfCount Level time.Month"
	const lists = "[]string List OfList"
	const objects = "Pair OfPair Table map[string]string corev1.ObjectReference"
	type trial struct {
		about     string
		good, bad server.Value
		isBare    bool
	}
	var trials []trial
	var fields, declarations strings.Builder
	for _, c := range []struct{ marker, types, good, bad string }{
		{"MaxLength=2", texts + " resource.Quantity intstr.IntOrString", `"1"`, `"100"`},
		{"Pattern=`^1$`", texts + " resource.Quantity intstr.IntOrString", `"1"`, `"2"`},
		{"Enum=\"1\";\"3\"", texts, `"1"`, `"2"`},
		{`XValidation:rule="self != '2'"`, texts, `"1"`, `"2"`},
		{"MinLength=2", texts, `"100"`, `"1"`},
		{"Format=ipv4", "string Named OfNamed OfForeign FromForeign Bounded", `"1.1.1.1"`, `"1"`},
		{"Maximum=1", numbers, `1`, `2`},
		{"Minimum=2", numbers, `2`, `1`},
		{"MultipleOf=2", numbers, `2`, `1`},
		{"Enum=1;3", numbers, `1`, `2`},
		{"Maximum=2 ExclusiveMaximum=true", numbers, `1`, `2`},
		{"Minimum=1 ExclusiveMinimum=true", numbers, `2`, `1`},
		{"MaxItems=1", lists, `["a"]`, `["a","b"]`},
		{"MinItems=1", lists, `["a"]`, `[]`},
		{"MinProperties=1", objects, `{"name":"a"}`, `{}`},
		{"MaxProperties=0", objects, `{}`, `{"name":"a"}`},
	} {
		for base := range strings.FieldsSeq(c.types) {
			add := func(comment, typ, around string) {
				wrap := func(v string) server.Value { return server.Decode(fmt.Appendf(nil, around, v)) }
				fmt.Fprintf(&fields, "%s\nF%d %s ~json:\"f%[2]d,omitempty\"~\n", comment, len(trials), typ)
				trials = append(trials, trial{
					fmt.Sprint(c.marker, " with ", base, " as ", typ), wrap(c.good), wrap(c.bad),
					comment == "" && typ == base,
				})
			}
			above := func(prefix string) string {
				prefix = "// +kubebuilder:validation:" + prefix
				return prefix + strings.ReplaceAll(c.marker, " Exclusive", "\n"+prefix+"Exclusive")
			}
			comment := above("")
			add(comment, base, "%s")
			add(comment, "*"+base, "%s")
			add(above("items:"), "[]"+base, "[%s]")
			add("", base, "%s")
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
		if s.Allows(c.bad) != c.isBare || !s.Allows(c.good) {
			t.Errorf("%s: %s", c.about, server.JSON(s.Props))
		}
	}
}

// controller-tools has no schema for a generic type, so a marker on one must not pass in silence.
func TestMarkersOnGenericTypesAreErrors(t *testing.T) {
	const marker = "\n// +kubebuilder:validation:MaxItems=1\n"
	for _, c := range []struct{ field, declaration string }{
		{marker + "F Box[string]", ""},
		{marker + "F *Box[string]", ""},
		{marker + "F Of", "type Of = Box[string]"},
		{"F Of", marker + "type Of = Box[string]"},
		{"F []Of", marker + "type Of Box[string]"},
		{"F map[string]Of[string]", marker + "type Of[T any] = []T"},
	} {
		t.Run(strings.TrimSpace(c.field+c.declaration), func(t *testing.T) {
			source := "// +groupName=example.com\npackage v1\n" +
				"import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n" +
				"type Box[T any] []T\n" + c.declaration + "\n" + testmod.Pool(c.field+` ~json:"f,omitzero"~`)
			testmod.New(t, map[string]string{"v1/types.go": strings.ReplaceAll(source, "~", "`")})
			api, err := model.Load(load.Config{Patterns: []string{"./v1"}}, model.Options{NeedCRDs: true})
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(api.Diags.Sorted(), func(d diag.Diagnostic) bool {
				return d.Fatal() && d.Pos.Line > 0 && strings.Contains(d.Message, "generic type")
			}) {
				t.Errorf("got %v", api.Diags.Sorted())
			}
		})
	}
}
