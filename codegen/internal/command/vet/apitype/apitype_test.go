package apitype_test

import (
	"go/types"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func load(t *testing.T, declarations string) (*apitype.API, types.Type) {
	p := testmod.Check(t, declarations)
	markers := apitype.ReadMarkers(p.Files)
	api := apitype.New(p.Fset, []*types.Package{p.Types}, func(v *types.Var) *apitype.Markers {
		return markers[v.Pos()]
	})
	return api, p.Types.Scope().Lookup("Spec").Type()
}

func TestWhichFieldsMayBeNil(t *testing.T) {
	for field, want := range map[string]bool{
		`F *int ~json:"f,omitempty"~`:                                  true,
		`F map[string]int ~json:"f,omitzero"~`:                         true,
		`F *int ~json:"f"~`:                                            false,
		`F *int ~json:"-"~`:                                            false,
		"// +optional\n" + `F *int ~json:"f"~`:                         true,
		"// +nullable\n" + `F *int ~json:"f"~`:                         true,
		"// +required\n" + `F *int ~json:"f,omitempty"~`:               false,
		"// +kubebuilder:default:=1\n" + `F *int ~json:"f,omitempty"~`: false,
		"// +default=ref(One)\n" + `F *int ~json:"f,omitempty"~`:       false,
		`F *Defaulted ~json:"f,omitempty"~`:                            true, // a default on a type reaches no CRD
	} {
		api, spec := load(t, testmod.Pool(field)+"// +kubebuilder:default=1\ntype Defaulted int")
		if got := api.Field(spec, 0).MayBeNil(); got != want {
			t.Errorf("%s: got %v", field, got)
		}
	}
}

func TestAWitnessHasWhatIsRequiredAndLacksTheField(t *testing.T) {
	api, spec := load(t, testmod.Pool(`
		// +kubebuilder:validation:Enum="a;b";c
		Mode  string ~json:"mode"~
		Ports []Port ~json:"ports,omitempty"~`)+`
		type Port struct {
			// +kubebuilder:validation:Minimum=80
			Number int  ~json:"number"~
			Limit  *int ~json:"limit,omitempty"~
		}`)
	route := apitype.RouteTo(api.Field(apitype.Inner(api.Field(spec, 1).Type()), 1))
	const want = `{"apiVersion":"example.com/v1","kind":"Pool","metadata":{"name":"example"},` +
		`"spec":{"mode":"a;b","ports":[{"number":80}]}}`
	if got := api.Witness(route, nil, nil); got != want || route.String() != "spec.ports[*].limit" {
		t.Errorf("%s: %s", route, got)
	}
}
