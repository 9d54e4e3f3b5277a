package analyzer_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/nilsafe/nilsafe/codegen/analyzer"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// The rules themselves are tested in package vet, under the command and under go vet.

func TestAFixIsOfferedWhereAGetterMeansTheSame(t *testing.T) {
	testmod.Extract(t, analysistest.TestData()+"/fix.txtar")
	analysistest.RunWithSuggestedFixes(t, ".", analyzer.NilDeref, "./use")
}

func TestPlugin(t *testing.T) {
	newPlugin, err := register.GetPlugin("nilsafe")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := newPlugin(map[string]any{"strict": true}); err == nil {
		t.Error("it takes a setting that does nothing")
	}
	plugin, err := newPlugin(nil)
	if err != nil {
		t.Fatal(err)
	}
	all, err := plugin.BuildAnalyzers()
	if err != nil || len(all) != 5 || analysis.Validate(all) != nil ||
		plugin.GetLoadMode() != register.LoadModeTypesInfo {
		t.Errorf("got %v in mode %q: %v", all, plugin.GetLoadMode(), err)
	}
}

func TestALinterLinksNothingOfTheServer(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || strings.Contains(string(out), "k8s.io/apiserver/") {
		t.Errorf("%v\n%s", err, out)
	}
}
