package leaves_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
)

func children(t *testing.T, fields string) []*unstructured.Unstructured {
	t.Helper()
	child := &unstructured.Unstructured{Object: map[string]any{"kind": "Child",
		"metadata": map[string]any{"name": "a"}}}
	var given map[string]any
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &given); err != nil {
		t.Fatal(err)
	}
	for name, value := range given {
		child.Object[name] = value
	}
	return []*unstructured.Unstructured{child}
}

func paths(keys []leaves.Key) string {
	var all []string
	for _, k := range keys {
		all = append(all, k.Path)
	}
	return strings.Join(slices.Compact(all), " ")
}

func TestWhatCountsAsADifference(t *testing.T) {
	note := func(text string) string { return "metadata: {name: a, annotations: {" + text + "}}" }
	for name, c := range map[string]struct{ a, b, want string }{
		"a zero":           {"replicas: 0", "", "replicas"},
		"false":            {"spec: {paused: false}", "spec: {}", "spec.paused"},
		"an empty text":    {`data: {k: ""}`, "data: {}", "data.k"},
		"an item's member": {"env: [{name: A, value: a}]", "env: [{name: A, value: b}]", "env[name=A].value"},
		"a repeated item":  {"args: [-v, -v]", "args: [-v]", "args[*]"},
		"an empty volume":  {"volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v}]", "volumes[name=v].emptyDir"},
		"a line":           {`conf: "a=1\nb=2"`, `conf: "a=1\nb=3"`, "conf"},
		"a declared hash":  {note("hash: declared"), note(""), "metadata.annotations.hash"},
		"a pull policy": {
			`c: {image: "a:1", imagePullPolicy: Always}`, `c: {image: "a:1", imagePullPolicy: IfNotPresent}`,
			"c.imagePullPolicy",
		},
		"the server's pull policy": {
			`c: {image: "h:1/a", imagePullPolicy: Always}`, `c: {image: "a:1", imagePullPolicy: IfNotPresent}`,
			"c.image",
		},
		"order of items":   {"env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", ""},
		"order of lines":   {`conf: "a=1\nb=2"`, `conf: "b=2\na=1"`, ""},
		"order of words":   {`opts: "a=1,b=2"`, `opts: "b=2,a=1"`, ""},
		"a named hash":     {note("checksum/config: x1"), note("checksum/config: y2"), ""},
		"a bare hash":      {note("state: 0123456789abcdef"), note("state: fedcba9876543210"), ""},
		"a time":           {`at: "since 2026-01-02T03:04:05Z"`, `at: "since 2026-01-02T03:04:06.5Z"`, ""},
		"a child's status": {"status: {ready: 1}", "", ""},
	} {
		of := func(fields string) leaves.Leaves {
			return leaves.Of(children(t, fields), nil, map[string]any{"note": "declared"}, nil)
		}
		if got := paths(leaves.Diff(of(c.a), of(c.b))); got != c.want {
			t.Errorf("%s: the differences are %q, want %q", name, got, c.want)
		}
	}
}

func TestNoiseHidesOnlyWhatVaried(t *testing.T) {
	names, noise := leaves.Names{}, leaves.Noise{}
	run := func(random string, size int) []*unstructured.Unstructured {
		return children(t, fmt.Sprintf(`metadata: {name: a-%s}, ips: [%[1]s], conf: "password=%[1]s\nsize=%d"`, random,
			size))
	}
	of := func(c []*unstructured.Unstructured) leaves.Leaves { return leaves.Of(c, nil, nil, names) }
	names.Learn(run("x", 1), run("y", 1))
	noise.Learn(of(run("x", 1)), of(run("y", 1)))
	if keys := noise.Diff(of(run("x", 1)), of(run("z", 1))); len(keys) > 0 {
		t.Errorf("a third run differs at %v", keys)
	}
	want := []leaves.Key{{Child: "Child a-*", Path: "conf", Part: "size"}}
	if keys := noise.Diff(of(run("x", 1)), of(run("z", 2))); !slices.Equal(keys, want) {
		t.Errorf("another size differs at %v", keys)
	}
}
