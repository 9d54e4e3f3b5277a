package crdgen

import (
	"go/ast"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestOutputRules(t *testing.T) {
	line, err := ParseCommandLine(
		strings.Fields("object crd:maxDescLen=0 rbac:roleName=a output:crd:dir=bases output:rbac:stdout"))
	if err != nil {
		t.Fatal(err)
	}
	if *line.CRD.MaxDescLen != 0 || line.Paths[0] != "." {
		t.Errorf("got %+v", line)
	}
	for generator, want := range map[string]Output{
		"crd": {Config: "bases", Code: "bases"}, "rbac": {Stdout: true}, "object": {
			Config: filepath.Join("config", "object"),
		},
	} {
		if got := line.Output(generator); got != want {
			t.Errorf("%s: got %+v", generator, got)
		}
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	for _, args := range []string{"paths=.", "crd crd", "crd:crdVersions=v1beta1", "crd:new=true",
		"crd output:rbac:none"} {
		if _, err := ParseCommandLine(strings.Fields(args)); err == nil {
			t.Errorf("%s passes", args)
		}
	}
}

func TestMarkersReachTheSchemaAndFaultsHaveTheirLine(t *testing.T) {
	testmod.New(t, map[string]string{"v1/types.go": strings.ReplaceAll(`package v1
		// +nilsafe:accessors=false
		type Spec struct {
			// +kubebuilder:validation:MaxItems=2
			// +kubebuilder:validation:MinItems=many
			Names Names ~json:"names"~
		}
		type Names = []string`, "~", "`")})
	p, err := Load(load.Config{Patterns: []string{"./v1"}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	pkg, ours := p.Roots[0], 0
	p.Check(pkg)
	p.Declare(pkg, func(_ *ast.TypeSpec, m Markers) { ours += len(m.Ours) })
	s, err := p.Schema(pkg, "Spec")
	if err != nil {
		t.Fatal(err)
	}
	if names := s.Properties["names"]; ours != 1 || names.Type != "array" || names.MaxItems == nil {
		t.Errorf("%d markers of ours, and the schema %v", ours, names)
	}
	if faults := p.Diags.Sorted(); len(faults) != 1 || faults[0].Pos.Line != 5 {
		t.Errorf("got %v", faults)
	}
}
