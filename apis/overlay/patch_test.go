package overlay_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

func fromYAML[T any](t *testing.T, text string) *T {
	t.Helper()
	v := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// agree checks Merge, Patch and Drift on one override.
func agree[T any](t *testing.T, base, override, want string) {
	t.Helper()
	merged, patched, src := fromYAML[T](t, base), fromYAML[T](t, base), fromYAML[T](t, override)
	shallow, before, wanted := *merged, encode(t, merged), encode(t, fromYAML[T](t, want))
	if changes, err := overlay.Drift(src, merged); err != nil || (len(changes) == 0) != (before == wanted) {
		t.Errorf("%s over %s: the drift is %v, %v", override, base, changes, err)
	}
	if err := overlay.Merge(merged, src); err != nil || encode(t, merged) != wanted || encode(t, &shallow) != before {
		t.Errorf("Merge of %s over %s: got %s, %v", override, base, encode(t, merged), err)
	}
	shallow = *patched
	err := overlay.Patch(patched, []byte("{"+override+"}"))
	if err != nil || encode(t, patched) != wanted || encode(t, &shallow) != before {
		t.Errorf("Patch of %s over %s: got %s, %v", override, base, encode(t, patched), err)
	}
}

func TestKeysAndOneOfs(t *testing.T) {
	agree[corev1.PodSpec](t, `containers: [{name: app, image: i}, {name: log, image: j}]`,
		`containers: [{name: app, workingDir: /w}]`, `containers: [{name: app, image: i, workingDir: /w}, {name: log, image: j}]`)
	agree[corev1.PodSpec](t, `nodeSelector: {a: b}, volumes: [{name: v}]`, `nodeSelector: {}, volumes: []`, ``)
	agree[corev1.PodSpec](t, `securityContext: {runAsUser: 1}`, `securityContext: {}`, `securityContext: {runAsUser: 1}`)
	agree[corev1.PodSpec](t, `tolerations: [{key: a, value: x}]`, `tolerations: [{key: a}]`, `tolerations: [{key: a}]`)
	agree[corev1.PodSpec](t, `volumes: [{name: v, emptyDir: {}}]`, `volumes: [{name: v, secret: {secretName: s}}]`,
		`volumes: [{name: v, secret: {secretName: s}}]`)
	for _, tc := range [][3]string{
		{`livenessProbe: {httpGet: {port: 1}, periodSeconds: 3}`, `livenessProbe: {exec: {command: [a]}}`,
			`livenessProbe: {exec: {command: [a]}, periodSeconds: 3}`},
		{`livenessProbe: {httpGet: {port: 1}}`, `livenessProbe: {httpGet: {path: /a}}`,
			`livenessProbe: {httpGet: {port: 1, path: /a}}`},
		{`lifecycle: {preStop: {exec: {}}}`, `lifecycle: {preStop: {sleep: {}}}`, `lifecycle: {preStop: {sleep: {}}}`},
		{`env: [{name: A, value: x}]`, `env: [{name: A}]`, `env: [{name: A, value: x}]`},
		{`env: [{name: A, value: x}]`, `env: [{name: A, valueFrom: {}}]`, `env: [{name: A, valueFrom: {}}]`},
		{`env: [{name: A, valueFrom: {}}]`, `env: [{name: A, value: x}]`, `env: [{name: A, value: x}]`},
		{`env: [{name: A, value: u}, {name: A, value: v}]`, `env: [{name: A, value: x}]`,
			`env: [{name: A, value: x}, {name: A, value: x}]`},
		{`ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]`, `ports: [{containerPort: 53, protocol: UDP, name: u}]`,
			`ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP, name: u}]`},
		{`args: [a, b]`, `args: [c]`, `args: [c]`},
	} {
		agree[corev1.Container](t, tc[0], tc[1], tc[2])
	}
	agree[appsv1.DeploymentStrategy](t, `type: RollingUpdate, rollingUpdate: {maxSurge: 1}`, `type: Recreate`, `type: Recreate`)
	agree[appsv1.DeploymentStrategy](t, `type: Recreate`, `rollingUpdate: {maxSurge: 1}`, `rollingUpdate: {maxSurge: 1}`)
	agree[corev1.Pod](t, `metadata: {finalizers: [a, b], ownerReferences: [{uid: u}, {uid: v}]}`,
		`metadata: {finalizers: [b], ownerReferences: [{uid: v, name: o}]}`,
		`metadata: {finalizers: [a, b], ownerReferences: [{uid: u}, {uid: v, name: o}]}`)
}

func TestDriftSettles(t *testing.T) {
	declared := fromYAML[appsv1.StatefulSet](t, `apiVersion: apps/v1, kind: StatefulSet, spec: {
		volumeClaimTemplates: [{metadata: {name: a}, spec: {resources: {requests: {storage: 0.1m}}}}]}`)
	observed := fromYAML[appsv1.StatefulSet](t, `spec: {volumeClaimTemplates: [{kind: PersistentVolumeClaim,
		metadata: {name: a}, spec: {resources: {requests: {storage: 1m}}, volumeMode: Filesystem}, status: {phase: Pending}}]}`)
	if changes, err := overlay.Drift(declared, observed); err != nil || len(changes) > 0 {
		t.Errorf("got %v, %v", changes, err)
	}
}

func TestAChangeShowsNoValue(t *testing.T) {
	changes, err := overlay.Drift(fromYAML[corev1.Secret](t, `stringData: {a: hush, b: hush}`),
		fromYAML[corev1.Secret](t, `stringData: {a: hushed}`))
	text := fmt.Sprintf("%v %+v %s", changes, changes, encode(t, changes))
	if err != nil || !strings.Contains(text, "stringData.b") || strings.Contains(text, "hush") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestPatch(t *testing.T) {
	const base = `hostPID: true, nodeSelector: {a: b}, containers: [{name: a, image: i, tty: true}]`
	const rest = `, containers: [{name: a, image: i, tty: true}]`
	for patch, want := range map[string]string{
		"# nothing": base,
		"\ufeffhostPID: false\r\nnodeSelector:\r\n":          rest[2:],
		`{"hostPID":null,"nodeSelector":{"a":null,"c":""}}`:  `nodeSelector: {c: ""}` + rest,
		"nodeSelector: {$patch: replace, c: d}":              `hostPID: true, nodeSelector: {c: d}` + rest,
		"containers: [{name: a, $patch: delete}, {name: b}]": `hostPID: true, nodeSelector: {a: b}, containers: [{name: b}]`,
	} {
		got := fromYAML[corev1.PodSpec](t, base)
		if err := overlay.Patch(got, []byte(patch)); err != nil || encode(t, got) != encode(t, fromYAML[corev1.PodSpec](t, want)) {
			t.Errorf("%q: got %s, %v", patch, encode(t, got), err)
		}
	}
	for patch, want := range map[string]string{
		"hostIPC: true\nhostpid: null":                                "hostpid is an unknown field",
		"containers: [{name: a, tty: false, imag: hush}]":             "containers[0].imag is an unknown field",
		"tolerations: [{ky: hush}]":                                   "tolerations[0].ky is an unknown field",
		"containers: [{image: hush}]":                                 "containers[0] lacks its key, name",
		"containers: [{name: a, resources: {limits: {cpu: hush}}}]":   "containers[0].resources.limits.cpu has a value",
		"containers: [{name: a, resources: {limits: {cpu: {a: 1}}}}]": "containers[0].resources.limits.cpu has a value",
		"nodeSelector: hush":                                          "nodeSelector has a value",
		"nodeSelector:\n  a:\u00a0hush":                               "no-break space",
		"a: 1\na: 2":                                                  "patch:2: duplicate key",
		"[]":                                                          "not a map",
	} {
		got := fromYAML[corev1.PodSpec](t, base)
		err := overlay.Patch(got, []byte(patch))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") ||
			encode(t, got) != encode(t, fromYAML[corev1.PodSpec](t, base)) {
			t.Errorf("%q: got %s, %v", patch, encode(t, got), err)
		}
	}
	free := decode[tree](t, `{"raw":{"a":{"b":1},"c":1},"free":{"a":{"b":1}}}`)
	err := overlay.Patch(free, []byte(`{raw: {a: {d: 0}, c: null}, free: {a: {b: null, e: false}}, size: 9007199254740993}`))
	if want := `{"size":9007199254740993,"raw":{"a":{"b":1,"d":0}},"free":{"a":{"e":false}}}`; err != nil || encode(t, free) != want {
		t.Errorf("got %s, %v", encode(t, free), err)
	}
}

// randomPod returns JSON without one-ofs, and without empty lists or maps.
func randomPod(r *rand.Rand, nulls bool) []byte {
	type object = map[string]any
	pick := func(values ...any) any { return values[r.IntN(len(values))] }
	some := func(members object) object {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if n := r.IntN(8); n < 3 && len(members) > 1 {
				delete(members, name)
			} else if n == 3 && nulls {
				members[name] = nil
			}
		}
		return members
	}
	keyed := func(key string, keys []any, item func() object) (items []any) {
		for _, i := range r.Perm(len(keys))[r.IntN(len(keys)):] {
			members := some(item())
			members[key], items = keys[i], append(items, members)
		}
		return items
	}
	names := []any{"a", "b", "c", "d"}
	text, _ := json.Marshal(object{
		"metadata": some(object{"labels": some(object{"a": pick("", "x"), "b": pick("", "x")}), "name": pick("a", "b")}),
		"spec": some(object{
			"hostPID": pick(true, false), "priority": pick(0, 1), "tolerations": []any{object{"key": pick("a", "b")}},
			"containers": keyed("name", names, func() object {
				return object{
					"image": pick("", "i", "j"), "args": []any{pick("a", "b")},
					"env":       keyed("name", names, func() object { return object{"value": pick("", "x")} }),
					"ports":     keyed("containerPort", []any{1, 2, 3}, func() object { return object{"name": pick("a", "b")} }),
					"resources": object{"limits": some(object{"cpu": pick("0", "1"), "memory": "1Gi"})},
				}
			}),
		}),
	})
	return text
}

func TestPatchIsStrategicMergePatch(t *testing.T) {
	compared := 0
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		base, patch := randomPod(r, false), randomPod(r, true)
		theirs, err := strategicpatch.StrategicMergePatch(base, patch, corev1.Pod{})
		if err != nil {
			t.Fatal(err)
		}
		got, want := decode[corev1.Pod](t, string(base)), decode[corev1.Pod](t, string(theirs))
		// It keeps a null inside an item that it adds, which decodes to a zero entry of a map.
		if bytes.Contains(theirs, []byte("null")) {
			continue
		}
		compared++
		if err := overlay.Patch(got, patch); err != nil || encode(t, got) != encode(t, want) {
			t.Fatalf("seed %d: %s over %s:\n got %s, %v\nwant %s", seed, patch, base, encode(t, got), err, encode(t, want))
		}
	}
	if compared < 500 {
		t.Errorf("only %d were compared", compared)
	}
}

func TestDriftIsWhatMergeChanges(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		observed := decode[corev1.Pod](t, string(randomPod(r, false)))
		for range 3 {
			declared := decode[corev1.Pod](t, string(randomPod(r, false)))
			for range 2 {
				before := encode(t, observed)
				changes, err := overlay.Drift(declared, observed)
				if err := errors.Join(err, overlay.Merge(observed, declared)); err != nil {
					t.Fatal(err)
				}
				changed := encode(t, observed) != before
				if verdicts[changed]++; changed != (len(changes) > 0) {
					t.Fatalf("seed %d: the drift is %v, and Merge makes %s of %s", seed, changes, encode(t, observed), before)
				}
			}
		}
	}
	if verdicts[false] < 1500 || verdicts[true] < 1000 {
		t.Errorf("the verdicts are %v", verdicts)
	}
}
