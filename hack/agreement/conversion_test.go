package agreement

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A reshaping is how a value gets from one version to the other. In its
// declarations, $ stands for a number of its own, and VALUE for the field that is
// constrained. A field has its JSON name in place of a tag.
type reshaping struct{ marker, old, hub string }

const holder = "}\ntype Item$ struct {\n"

var reshapings = []reshaping{
	{"", "VALUE a", "VALUE a"},
	{"from=a,to=b", "VALUE a", "VALUE b"},
	{"from=a,to=box.b", "VALUE a", "Box *Item$ box\n" + holder + "VALUE b"},
	{"from=box.a,to=b", "Box *Item$ box\n" + holder + "VALUE a", "VALUE b"},
	{"", "All []Item$ all\n" + holder + "VALUE a", "All []Item$ all\n" + holder + "VALUE a"},
	{"", "All map[string]Item$ all\n" + holder + "VALUE a", "All map[string]Item$ all\n" + holder + "VALUE a"},
	{"from=one,to=all[0]", "One *Item$ one\n" + holder + "VALUE a", "All []Item$ all\n" + holder + "VALUE a"},
	{"from=all,to=all,key=id", "All map[string]Item$ all\n" + holder + "VALUE a", "// +listType=map\n// +listMapKey=id\nAll []Item$ all\n" + holder + "// +required\nID *string id\nVALUE a"},
}

// Each constraint is one version's declaration of a field, and the other's.
var constraints = [][2]string{
	{"V *string", "V *string"},
	{"// +required\nV *string", "// +required\nV *string"},
	{"V *string", "// +required\nV *string"},
	{"V *string", "// +required\n// +default=\"a\"\nV *string"},
	{"V *string", "//@MaxLength=3\nV *string"},
	{"//@Pattern=`^[a-c]+$`\nV *string", "//@Pattern=`^[a-z]*$`\nV *string"},
	{"//@Enum=A;B\nV *string", "//@Enum=A;C\nV *string"},
	{"//@Minimum=0\nV *int64", "//@Minimum=1\nV *int64"},
	{"//@Minimum=0\nV int64", "//@Minimum=1\nV *int64"},
	{"// +required\nV *int64", "// +required\nV int64"},
	{"V []string", "//@MinItems=1\n//@MaxItems=1\nV []string"},
}

func conversionSources() (sources [2]string) {
	var specs [2]string
	n := 0
	for j, r := range reshapings {
		for i, c := range constraints {
			if n++; (j+i)%2 == 0 {
				c[0], c[1] = c[1], c[0]
			}
			for side, body := range []string{r.old, r.hub} {
				text := "type Case$ struct {\n" + body + "\n}\n\n"
				if side == 0 && r.marker != "" {
					text = "// +nilsafe:move:" + r.marker + "\n" + text
				}
				sources[side] += strings.ReplaceAll(strings.ReplaceAll(text, "$", fmt.Sprint(n)), "VALUE", c[side])
				specs[side] += fmt.Sprintf("C%d *Case%[1]d c%[1]d\n", n)
			}
		}
	}
	for side, top := range []string{"// +nilsafe:hub=" + scratch.Path + "/v2\npackage v1\n", "package v2\n"} {
		text := "// +groupName=example.com\n" + top + "import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\n" +
			[]string{"", "// +kubebuilder:storageversion\n"}[side] + "// +kubebuilder:object:root=true\n" +
			"type Thing struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitzero\"`\nSpec *Spec spec\n}\n\n" +
			"type Spec struct {\n" + specs[side] + "}\n\n" + strings.ReplaceAll(sources[side], "//@", "// +kubebuilder:validation:")
		sources[side] = regexp.MustCompile(`(?m)^([A-Z]\w* \S+) ([a-z]\w*)$`).ReplaceAllString(text, "$1 `json:\"$2,omitzero\"`")
	}
	return sources
}

// TestInvalidAfterConversion holds gen's rule to the generated code: that makes
// each witness illegal, and roundtrip finds no illegal result that gen has missed.
func TestInvalidAfterConversion(t *testing.T) {
	module, sources := scratch.New(t), conversionSources()
	module.Write("v1/types.go", sources[0])
	module.Write("v2/types.go", sources[1])
	module.Copy("../e2e/testdata/converter/main.go", "main.go")
	warnings := module.Run(module.Nilsafe, "gen", "--crd-dir", "crds", "./v1", "./v2")
	program := filepath.Join(module.Dir, "converter.exe")
	module.Run("go", "build", "-o", program, ".")
	schemas := map[string]*crd.Schema{}
	for _, v := range must(crd.ReadCRDs("", must(os.ReadFile(filepath.Join(module.Dir, "crds/example.com_things.yaml"))))) {
		schemas[v.Name] = v.Schema
	}

	warned := map[string]bool{}
	for _, m := range regexp.MustCompile(`warning: (\S+): \{(.*)\} is legal in (v.) and illegal once converted to (v.)`).FindAllStringSubmatch(warnings, -1) {
		path, from, to := m[1], m[3], m[4]
		warned[from+" "+path] = true
		witness := fmt.Sprintf(`{"apiVersion":"example.com/%s","kind":"Thing",%s}`, from, m[2])
		cmd := exec.Command(program)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"desiredAPIVersion":"example.com/%s","objects":[%s]}`, to, witness))
		converted := must(jsontree.Decode(must(cmd.Output()))).([]any)[0]
		if !schemas[from].Allows(must(jsontree.Decode([]byte(witness)))) || schemas[to].Allows(converted) {
			t.Errorf("%s is no witness for %s: it converts to %s", witness, path, jsontree.Text(converted))
		}
	}
	found := map[string]bool{}
	for _, m := range regexp.MustCompile(`(v.) Thing: (\S+): Invalid`).FindAllStringSubmatch(module.Run(program, "crds"), -1) {
		found[m[1]+" "+m[2]] = true
	}
	for _, place := range slices.Sorted(maps.Keys(found)) {
		if !warned[place] {
			t.Errorf("%s: roundtrip finds it Invalid, and gen says nothing", place)
		}
	}
	if t.Logf("gen warns of %d places, and roundtrip finds %d", len(warned), len(found)); len(found) < 4*len(reshapings) {
		t.Error("too few to mean anything")
	}
}
