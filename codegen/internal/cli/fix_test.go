package cli_test

import (
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Fatalf("missing %q in:\n%s", part, text)
		}
	}
}

const usedSpec = `import "k8s.io/apimachinery/pkg/api/resource"

type Mode string

const Fast Mode = "fast"

type PoolSpec struct {
	// +kubebuilder:default=true
	Drain bool ´json:"drain,omitempty"´
	// +kubebuilder:default=3
	Tries int32 ´json:"tries" yaml:"tries"´
	Size  int32 ´json:"size,omitempty"´ // how many
	Mode  Mode  ´json:"mode,omitempty"´
	Name  string ´json:"name,omitempty"´
	Tags  []string ´json:"tags,omitempty"´
	CPU   resource.Quantity ´json:"cpu,omitzero"´
	Items []Item ´json:"items,omitzero"´
	ByName map[string]Item ´json:"byName,omitzero"´
	Item ´json:",inline"´
}

type Item struct { Weight int64 ´json:"weight,omitempty"´ }

func (s *PoolSpec) GetName() string {
	if s.Name == "" {
		return "anonymous"
	}
	return s.Name
}
`

// Each line of output must be the same before and after.
const uses = `package use

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"

	api "example.com/m/v1"
)

type wrapper struct{ api.PoolSpec }

func Run() {
	var s api.PoolSpec
	fmt.Println(s.Drain, s.Tries, (s.Size), s.Mode, s.Name, s.GetName(), s.Weight, s.CPU.String())

	ptr := &s
	ptr.Size = 2
	ptr.Mode, s.Name, s.Drain = "slow", "a", s.Size > 1
	s.Size++
	s.Size *= s.Size - 1
	s.Tries -= 2
	s.Name += "b"
	s.Size <<= 1
	fmt.Println(s.Drain, s.Tries, s.Size, s.Mode, s.Name[1:], len(s.Name) == 0)

	copied := s
	copied.Size++
	copied.Tries = s.Size
	copied.Tries++
	s.Size, s.Tries = s.Tries, s.Size
	fmt.Println(copied.Size, copied.Tries, s.Size, s.Tries)

	n := 3
	all := []*api.PoolSpec{{Size: 1 << n, Mode: api.Fast, Name: strconv.Itoa(n), Tries: s.Size, CPU: resource.MustParse("1"), Items: []api.Item{{Weight: 1e3}}}}
	calls := 0
	first := func() *api.PoolSpec { calls++; return all[0] }
	first().Size++
	first().Items[s.Weight].Weight += 2
	for first().Tries = 0; all[0].Tries < 2; first().Tries++ {
	}
	fmt.Println(calls, all[0].Size, all[0].Mode, all[0].Tries, all[0].Items[0].Weight, all[0].CPU.Value())

	var err error
	s.Weight, err = strconv.ParseInt("7", 10, 64)
	if s.Drain, err = strconv.ParseBool("false"); err == nil {
		s.Name, s.Drain = map[int]string{1: "m"}[1]
	}
	s.ByName = map[string]api.Item{"a": {Weight: 4}}
	w := wrapper{s}
	w.Size--
	var boxed any = w.Size
	fmt.Printf("%v %v %v %v %T %v\n", s.Weight, s.Drain, s.Name, s.ByName["a"].Weight, boxed, boxed)

	type local api.PoolSpec
	l := local(s)
	switch l.Size = 0; l.Size {
	case 0:
		l.Tags = []string{}
	}
	fmt.Println(l.Size, s.Size)
}
`

const usesTest = `package use_test

import (
	"fmt"

	"example.com/m/use"
	. "example.com/m/v1"
)

func Example() {
	use.Run()
	fmt.Println(PoolSpec{Mode: "a"}.Mode)
	// Output:
	// false 0 0   anonymous 0 0
	// true -2 12 slow b false
	// 13 13 -2 12
	// 5 9 fast 2 1002 1
	// 7 true m 4 int32 -3
	// 0 -2
	// a
}
`

func TestFixKeepsTheMeaning(t *testing.T) {
	testmod.New(t, map[string]string{
		"v1/types.go":     pool("v1", "", usedSpec),
		"use/use.go":      strings.ReplaceAll(uses, "\n", "\r\n"),
		"use/use_test.go": usesTest,
		"use/own_test.go": "package use\n\nimport v1 \"example.com/m/v1\"\n\nfunc ptr() int32 { return v1.PoolSpec{Size: 1}.Size }",
		"e2e/e2e_test.go": "//go:build e2e\n\npackage e2e\n\nimport v1 \"example.com/m/v1\"\n\nvar _ = v1.PoolSpec{Size: 1}\n",
		"tool/main.go":    "//go:build ignore\n\npackage main\n\nimport v1 \"example.com/m/v1\"\n\nvar _ = v1.PoolSpec{Size: 1}\n",
	})
	testmod.Go(t, "test", "./...")
	before := testmod.Snapshot(t)
	args := []string{"fix", "--only", "default-replaces-zero,zero-replaces-default,zero-dropped", "./v1"}
	var patch, messages strings.Builder
	if code := cli.Main(args, &patch, &messages); code != 0 || !maps.Equal(before, testmod.Snapshot(t)) {
		t.Fatalf("without --write it exits %d, or changes files:\n%s", code, &messages)
	}
	mustHave(t, messages.String(),
		"v1/types.go:30:5: note: this still takes an unset PoolSpec.Name for zero",
		"use/use.go:58:9: note: this now sends a zero for PoolSpec.Size",
		"use/use.go:21:2: note: this may now send a zero for PoolSpec.Size",
		"use/use.go:60:3: note: this may now send an empty value for PoolSpec.Tags",
		"tool/main.go:7:21: warning: this may use a changed field",
		"breaks other modules", "cannot see")
	if strings.Contains(messages.String(), "use/use.go:19:") {
		t.Error("an assignment of 2 is listed")
	}

	nilsafe(t, 0, append(args, "--write")...)
	after := testmod.Snapshot(t)
	testmod.Go(t, "test", "-tags", "e2e", "./...")
	mustHave(t, after["v1/types.go"],
		"// +required Tries *int32 `json:\"tries,omitempty\" yaml:\"tries\"`",
		"Size *int32 `json:\"size,omitempty\"` // how many",
		"// +optional Tags []string `json:\"tags,omitzero\"`")
	mustHave(t, after["use/use.go"], "ptr.SetSize(2)", "s.SetSize(s.GetSize() + 1)", "utilsptr.Deref(s.Drain, false)")
	if strings.Count(after["use/use.go"], "\n") != strings.Count(after["use/use.go"], "\r\n") || after["go.mod"] != before["go.mod"] {
		t.Error("line endings or go.mod changed")
	}
	mustHave(t, nilsafe(t, 0, append(args, "--write")...), "Nothing to change.")
	nilsafe(t, 0, "check", "--fail-on", "warning", "./...")
	nilsafe(t, 0, "gen", "--verify", "./v1")

	undo := exec.Command("git", "apply", "--reverse", "--whitespace=nowarn")
	undo.Stdin = strings.NewReader(patch.String())
	if out, err := undo.CombinedOutput(); err != nil {
		t.Fatalf("the diff does not apply: %v\n%s", err, out)
	}
	if diff := cmp.Diff(before, testmod.Snapshot(t)); diff != "" {
		t.Errorf("the diff is not what --write does:\n%s", diff)
	}
}

func TestFixLeavesWhatAPointerWouldBreak(t *testing.T) {
	obstacles := []struct{ use, why string }{
		{"_ = &(x.F)", "its address is taken here"},
		{"_ = []*T{{1}}", "an unkeyed literal"},
		{"_ = struct{ F Count }(x)", "its struct is converted"},
		{"_ = (*struct{ F Count })(&x)", "its struct is converted"},
		{"_ = (*int32)(unsafe.Pointer(&x))", "its struct is converted through unsafe.Pointer"},
		{"_ = x == T{}", "its struct is compared"},
		{"type outer struct{ in [1]T }; _ = outer{} != outer{}", "its struct is compared"},
		{"switch x { case x: }", "its struct is compared"},
		{"_ = map[T]bool{}", "its struct is a map key"},
		{"_ = slices.Contains([]T{}, x)", "Contains compares its struct"},
		{"x.F.Raise()", "its method Raise takes its address"},
		{"for _, x.F = range []Count{} {}", "a range clause"},
		{"select { case x.F = <-make(chan Count): }", "a select case"},
	}
	spec, decls := "", "package v1\n\nimport (\n\"slices\"\n\"unsafe\"\n)\n\ntype Count int32\n\nfunc (c *Count) Raise() { *c++ }\n"
	for i, o := range obstacles {
		name := "T" + string(rune('a'+i))
		spec += name + " *" + name + " ´json:\"" + name + ",omitempty\"´\n"
		decls += "type " + name + " struct{ F Count ´json:\"f,omitempty\"´ }\nfunc _(x " + name + ") { " + strings.ReplaceAll(o.use, "T", name) + " }\n"
	}
	testmod.New(t, map[string]string{
		"v1/uses.go": decls,
		"v1/types.go": pool("v1", "", "type PoolSpec struct {\n"+spec+`
	Free int32 ´json:"free,omitempty"´
	Gen int32 ´json:"gen,omitempty"´
	Wait metav1.Duration ´json:"wait,omitzero"´
	Inner Ta ´json:"inner,omitzero"´
	// +nilsafe:allow=zero-dropped
	Kept int32 ´json:"kept,omitempty"´
}
func _(s *PoolSpec) bool { s.Wait.Duration = 1; return s == nil }
`),
		"v1/zz_other.go": "// Code generated by another. DO NOT EDIT.\n\npackage v1\n\nvar _ = PoolSpec{}.Gen\n",
	})
	out := nilsafe(t, 0, "fix", "--write", "--only", "zero-dropped", "./...")
	for i, o := range obstacles {
		mustHave(t, out, "T"+string(rune('a'+i))+".F is left as it is: "+o.why)
	}
	mustHave(t, out, "Gen is left as it is: zz_other.go has it", "Wait is left as it is: a part of it", "Inner is left as it is: it is a struct", "Fields made pointers: 1.")
	mustHave(t, testmod.Read(t, "v1/types.go"), "Free *int32", "Kept int32")
	testmod.Go(t, "build", "./...")
}

const unmarked = `package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/m/common"
)

type Pool struct {
	metav1.TypeMeta   ´json:",inline"´
	metav1.ObjectMeta ´json:"metadata,omitempty"´
	Spec PoolSpec ´json:"spec"´
}

type PoolSpec struct {
	Limit  common.Limit ´json:"limit"´
	List   []common.Limit ´json:"list,omitzero"´
	ByName map[string]common.Limit ´json:"byName,omitzero"´
}
`

const limit = `package common

type Limit struct {
	// +kubebuilder:default=1
	Max int32 ´json:"max,omitempty"´
}
`

const sharingTest = `package v1

import (
	"encoding/json"
	"fmt"
)

func Example() {
	var in Pool
	json.Unmarshal([]byte(´{"spec":{"limit":{"max":0},"list":[{"max":0}],"byName":{"a":{"max":0}}}}´), &in)
	out := in.DeepCopy().Spec
	*out.Limit.Max, *out.List[0].Max, *out.ByName["a"].Max = 1, 1, 1
	text, _ := json.Marshal(in.Spec)
	fmt.Printf("%s", text)
	// Output: {"limit":{"max":0},"list":[{"max":0}],"byName":{"a":{"max":0}}}
}
`

func TestFixKeepsCopiesDeep(t *testing.T) {
	const methods = `package v1

import "example.com/m/common"

func (in *Pool) DeepCopy() *Pool {
	out := *in
	in.Spec.DeepCopyInto(&out.Spec)
	return &out
}

func (in *PoolSpec) DeepCopyInto(out *PoolSpec) {
	*out = *in
	out.List = make([]common.Limit, len(in.List))
	copy(out.List, in.List)
	out.ByName = map[string]common.Limit{}
	for k, v := range in.ByName {
		out.ByName[k] = v
	}
}
`
	header := func(generator string) string {
		return "//go:build !ignore_autogenerated\n\n// Copyright.\n\n// Code generated by " + generator + ". DO NOT EDIT.\n\n"
	}
	marked := "// +kubebuilder:object:generate=true\n// +groupName=example.com\n"
	for name, c := range map[string]struct {
		files map[string]string
		gen   bool
		want  string // in the deep copy
	}{
		"hand-written": {files: map[string]string{"v1/copy.go": methods}},
		"controller-gen": {want: "// Copyright. // Code generated by nilsafe.", files: map[string]string{
			"v1/doc.go": marked + "package v1\n", "v1/zz_generated.deepcopy.go": header("controller-gen") + methods}},
		"no markers": {want: "// Copyright. // Code generated by controller-gen.", files: map[string]string{
			"v1/zz_generated.deepcopy.go": header("deepcopy-gen") + methods, "v1/doc.go": "package v1\n",
			"common/deepcopy_generated.go": header("deepcopy-gen") + "package common\n\nfunc (in *Limit) DeepCopyInto(out *Limit) { *out = *in }\n"}},
		"no markers, and none for the leaf": {want: "// Copyright.", files: map[string]string{"v1/zz_generated.deepcopy.go": header("deepcopy-gen") + methods}},
		"nilsafe":                           {gen: true, files: map[string]string{"v1/doc.go": marked + "package v1\n"}},
		"none":                              {files: map[string]string{"v1/doc.go": marked + "package v1\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["v1/types.go"], c.files["common/limit.go"] = unmarked, limit
			testmod.New(t, c.files)
			if c.gen {
				nilsafe(t, 0, "gen", "./...")
			}
			nilsafe(t, 0, "fix", "--write", "./v1")
			testmod.Write(t, "v1/sharing_test.go", sharingTest)
			testmod.Go(t, "test", "./v1")
			if c.want != "" {
				mustHave(t, testmod.Read(t, "v1/zz_generated.deepcopy.go"), c.want)
			}
			if c.gen {
				nilsafe(t, 0, "gen", "--verify", "./...")
			}
		})
	}
}

func TestFixWritesNothingUnlessAllCompiles(t *testing.T) {
	const spec = "type PoolSpec struct {\n// +required\nSize int32 ´json:\"size,omitempty\"´\n}\n"
	for want, other := range map[string]string{
		"does not compile as it is":   "var _ int = \"\"",
		"would not compile after the": "var _ struct{ Size int32 ´json:\"size,omitempty\"´ } = PoolSpec{}",
	} {
		t.Run(want, func(t *testing.T) {
			testmod.New(t, map[string]string{"v1/types.go": pool("v1", "", spec), "v1/other_test.go": "package v1\n\n" + other})
			before := testmod.Snapshot(t)
			mustHave(t, nilsafe(t, 1, "fix", "--write", "./v1"), want, "v1/other_test.go:3:")
			if !maps.Equal(before, testmod.Snapshot(t)) {
				t.Error("files changed")
			}
			nilsafe(t, 2, "fix", "--only", "not-in-go", "./v1")
			nilsafe(t, 2, "fix", "example.com/other@v1.0.0")
		})
	}
}

func TestFixTagsAStructOnlyIfItsZeroIsForbidden(t *testing.T) {
	testmod.New(t, map[string]string{"v1/types.go": pool("v1", "", `
type PoolSpec struct {
	// +kubebuilder:default={name: a}
	Ref Ref ´json:"ref,omitempty"´
	// +kubebuilder:default={tries: 3}
	Retry Retry ´json:"retry,omitempty"´
}
type Ref struct {
	// +kubebuilder:validation:MinLength=1
	Name string ´json:"name"´
}
type Retry struct { Tries int32 ´json:"tries"´ }
`)})
	mustHave(t, nilsafe(t, 0, "fix", "--write", "./v1"), "PoolSpec.Retry is left as it is")
	mustHave(t, testmod.Read(t, "v1/types.go"), `json:"ref,omitzero"`, `json:"retry,omitempty"`)
}

func TestFixWithoutKubernetesPtr(t *testing.T) {
	testmod.New(t, map[string]string{
		"go.mod":                       "module example.com/m\n\ngo 1.21\n\nrequire k8s.io/apimachinery v0.27.0\n\nreplace k8s.io/apimachinery => ./old\n",
		"old/go.mod":                   "module k8s.io/apimachinery\n",
		"old/pkg/apis/meta/v1/meta.go": "package v1\n\ntype TypeMeta struct{}\ntype ObjectMeta struct{}\ntype ListMeta struct{}\n",
		"v1/types.go":                  pool("v1", "", "type PoolSpec struct {\nSize int32 ´json:\"size,omitempty\"´\nTags []string ´json:\"tags,omitempty\"´\n}\n\nvar _ = PoolSpec{Size: 1}\n"),
	})
	mustHave(t, nilsafe(t, 0, "fix", "--write", "--only", "zero-dropped", "./v1"), "Go before 1.24 ignores omitzero", "this is v0.27.0")
	testmod.Go(t, "build", "./...")
	if _, err := os.Stat("internal/ptr/ptr.go"); err != nil {
		t.Error(err)
	}
}
