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

// A versionPair is the source of two versions of the kind Thing, whose spec has a pointer to each case.
type versionPair struct {
	specs, types [2]string
	cases        int
}

// add takes each version's fields of a case, which may go on to declare more types.
func (p *versionPair) add(markers string, bodies [2]string) {
	p.cases++
	for side, body := range bodies {
		p.types[side] += strings.ReplaceAll([]string{markers, ""}[side]+"type Case$ struct {\n"+body+"\n}\n\n", "$", fmt.Sprint(p.cases))
		p.specs[side] += fmt.Sprintf("C%d *Case%[1]d c%[1]d\n", p.cases)
	}
}

// generate returns a module that has both versions and the converter program, and what gen printed.
func (p *versionPair) generate(t *testing.T) (scratch.Module, string) {
	module := scratch.New(t)
	for side, top := range []string{"// +nilsafe:allow=unkeyed-list\n// +nilsafe:hub=" + scratch.Path + "/v2\npackage v1\n", "package v2\n"} {
		text := "// +groupName=example.com\n" + top + "import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\n" +
			[]string{"", "// +kubebuilder:storageversion\n"}[side] + "// +kubebuilder:object:root=true\n" +
			"type Thing struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitzero\"`\nSpec *Spec spec\n}\n\n" +
			"type Spec struct {\n" + p.specs[side] + "}\n\n" + strings.ReplaceAll(p.types[side], "//@", "// +kubebuilder:validation:")
		module.Write(fmt.Sprintf("v%d/types.go", side+1), regexp.MustCompile(`(?m)^([A-Z]\w* \S+) ([a-z]\w*)$`).ReplaceAllString(text, "$1 `json:\"$2,omitzero\"`"))
	}
	module.Copy("../e2e/testdata/converter/main.go", "main.go")
	return module, module.Run(module.Nilsafe, "gen", "--crd-dir", "crds", "./v1", "./v2")
}

// TestInvalidAfterConversion holds gen's rule to the generated code: that makes
// each witness illegal, and roundtrip finds no illegal result that gen has missed.
func TestInvalidAfterConversion(t *testing.T) {
	var pair versionPair
	for i, r := range reshapings {
		for j, c := range constraints {
			if (i+j)%2 == 0 {
				c[0], c[1] = c[1], c[0]
			}
			marker := map[bool]string{true: "// +nilsafe:move:" + r.marker + "\n"}[r.marker != ""]
			pair.add(marker, [2]string{strings.ReplaceAll(r.old, "VALUE", c[0]), strings.ReplaceAll(r.hub, "VALUE", c[1])})
		}
	}
	module, warnings := pair.generate(t)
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

// checkedFits makes the generated shortcut panic where converting back would have found a loss.
const checkedFits = `package v1

import "reflect"

func checked[T, Other any](fits func(*T, *Other) bool, back func(*Other, *T) error) func(*T, *Other) bool {
	return func(in *T, out *Other) bool {
		spec := func(x *T) any { return reflect.ValueOf(x).Elem().FieldByName("Spec").Interface() }
		if !fits(in, out) {
			return false
		}
		if v := new(T); back(out, v) != nil || !reflect.DeepEqual(spec(v), spec(in)) {
			panic("it does not fit")
		}
		print("fits\n")
		return true
	}
}

func init() {
	k := &conversionOfThing
	k.Spoke.Fits, k.Hub.Fits = checked(k.Spoke.Fits, k.Hub.Convert), checked(k.Hub.Fits, k.Spoke.Convert)
}
`

// TestFitsMeansThatNothingIsLost pairs each shape of a field with each other.
func TestFitsMeansThatNothingIsLost(t *testing.T) {
	const (
		item    = "\n" + holder + "N *int64 n"
		rounded = "\n}\n// +nilsafe:move:from=n,to=n,via=half\ntype Item$ struct {\nN int64 `json:\"n,omitempty\"`"
	)
	tagged := func(typ, options string) string {
		return fmt.Sprintf("// +optional\nF %s `json:\"f%s\"`", typ, options)
	}
	pair := versionPair{types: [2]string{"func halfToHub(n int64) (int64, error) { return n / 2, nil }\nfunc halfFromHub(n int64) (int64, error) { return n*2 + 1, nil }\n"}}
	for _, family := range []struct {
		shapes []string
		below  [2]string
	}{
		{shapes: []string{tagged("*bool", ",omitempty"), tagged("bool", ",omitempty"), tagged("bool", "")}},
		{shapes: []string{tagged("[]string", ",omitzero"), tagged("[]string", ",omitempty"), tagged("*[]string", ",omitempty")}},
		{[]string{tagged("map[string]Item$", ",omitzero"), tagged("map[string]*Item$", ",omitempty")}, [2]string{item, item + "\nM *bool m"}},
		{[]string{tagged("[]Item$", ",omitzero"), tagged("[]*Item$", ",omitempty")}, [2]string{item + "\n// +nilsafe:stash\nM *bool m", item}},
		{[]string{tagged("*Item$", ",omitempty"), tagged("Item$", ",omitzero"), tagged("Item$", "")}, [2]string{rounded, item}},
	} {
		for _, old := range family.shapes {
			for _, hub := range family.shapes {
				pair.add("", [2]string{old + family.below[0], hub + family.below[1]})
			}
		}
	}
	module, _ := pair.generate(t)
	module.Write("v1/checked.go", checkedFits)
	out := module.Run("go", "run", ".", "crds")
	if fits := strings.Count(out, "fits\n"); fits < 100 || strings.Contains(out, "it does not fit") {
		t.Errorf("%d objects fit, and roundtrip finds:\n%s", fits, strings.ReplaceAll(out, "fits\n", ""))
	}
}
