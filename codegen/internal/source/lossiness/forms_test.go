package lossiness_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/check"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/lossiness"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// For every form of type and of tag, check says what encoding/json does.
func TestEveryFormAgreesWithEncodingJSON(t *testing.T) {
	zeros := map[string]string{
		"bool": "false", "int64": "0", "float64": "0", "string": `""`, "Named": `""`, "[]string": "[]", "List": "[]",
		"[]uint8":           "[]",
		"map[string]string": "{}", "Struct": "{}", "Count": "0", "Set": "[]", "Dict": "{}", "Range": "{}",
		"metav1.Duration": `"0s"`,
	}
	tags := []string{
		"", ",omitempty", ",omitzero", ",omitempty,omitzero", ",string", ",string,omitempty", "'s,omitempty",
	}
	source := "package v1\n\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\ntype PoolSpec struct {\n"
	declared, forms := map[string]json.RawMessage{}, map[string]string{}
	for _, typ := range slices.Sorted(maps.Keys(zeros)) {
		for _, pointer := range []string{"", "*"} {
			for _, tag := range tags {
				name := fmt.Sprint("F", len(forms))
				forms[name], declared[name] = fmt.Sprintf("%s %s%s `json:\"f%d%s\"`", name, pointer, typ, len(forms),
					tag), json.RawMessage(zeros[typ])
				source += "// +optional\n" + forms[name] + "\n"
			}
		}
	}
	testmod.Extract(t, "testdata/forms/module.txtar")
	testmod.Write(t, "v1/spec.go", source+"}\n")

	input, _ := json.Marshal(declared)
	program := exec.Command("go", "run", ".")
	program.Stdin, program.Stderr = bytes.NewReader(input), os.Stderr
	output, err := program.Output()
	var real map[string]struct{ Unset, Zero string }
	if err := cmp.Or(err, json.Unmarshal(output, &real)); err != nil {
		t.Fatal(err)
	}

	api, targets, err := check.Load(check.Options{Load: load.Config{Patterns: []string{"./v1"}}}, &diag.List{})
	if err != nil || len(targets) != 1 {
		t.Fatal(err, targets)
	}
	said := map[string]map[*finding.Rule]bool{}
	for _, l := range lossiness.Judge(api, targets[0].Kind, "example.com/v1", targets[0].Schema) {
		name := strings.TrimPrefix(l.Subject, "PoolSpec.")
		if l.Rule == finding.NotInGo { // which stands at the struct
			name = "F" + strings.Trim(l.Path, `spec.["f']`)
		}
		if said[name] == nil {
			said[name] = map[*finding.Rule]bool{}
		}
		said[name][l.Rule] = true
	}
	for name, form := range forms {
		got, zero := real[name], string(declared[name])
		want := map[*finding.Rule]bool{
			finding.UnsetWritten: got.Unset != "",
			finding.ZeroDropped:  got.Zero == "",
		}
		switch {
		case strings.Contains(form, "'s"):
			want = map[*finding.Rule]bool{finding.NotInGo: got.Zero == "", finding.NotInCRD: true}
		case got.Zero == "undecodable":
			want = map[*finding.Rule]bool{finding.UnsetWritten: got.Unset != "", finding.Undecodable: true}
		case got.Zero != "" && got.Zero != zero:
			want[finding.RefusedFromGo] = true
		}
		for rule, want := range want {
			if said[name][rule] != want {
				t.Errorf("%s: unset gives %q and %s gives %q, but check says %s: %v", form, got.Unset, zero, got.Zero,
					rule, !want)
			}
		}
	}
}
