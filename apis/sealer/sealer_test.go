package sealer_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/sealer"
	"github.com/nilsafe/nilsafe/internal/shared"
)

// A tree maps paths to contents, or to "-> target" for symbolic links.
type tree map[string]string

func (files tree) write(t *testing.T) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, ok := strings.CutPrefix(content, "-> "); ok && err == nil {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func expect(t *testing.T, root string, want tree) {
	t.Helper()
	got := tree{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		if target, err := os.Readlink(path); err == nil {
			got[name] = "-> " + target
		} else if content, err := os.ReadFile(path); err == nil {
			got[name] = string(content)
		} else if entries, _ := os.ReadDir(path); len(entries) == 0 {
			got[name] = "empty folder"
		}
		return err
	})
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func config(spec string) string {
	return "---\napiVersion: sealer.io/v1\nkind: Config\nmetadata: {name: c, creationTimestamp: null}\nspec: {" + spec + "}\nstatus: {}\n"
}

// upstreamMerge is how sealer merged into every document, before and after it
// began to add missing keys.
func upstreamMerge(target, patch map[string]any, addKeys bool) {
	for key, value := range patch {
		inner, isMap := target[key].(map[string]any)
		if changes, ok := value.(map[string]any); ok && isMap {
			upstreamMerge(inner, changes, addKeys)
		} else if target[key] != nil || addKeys {
			target[key] = value
		}
	}
}

func TestCalico(t *testing.T) {
	const path = "etc/custom-resources.yaml"
	before := string(shared.Read(t, "sealer/custom-resources.yaml"))
	for addKeys, wrong := range map[bool]int{false: 0, true: 2} {
		patched := 0
		for text := range strings.SplitSeq(before, "---\n") {
			var doc map[string]any
			if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
				t.Fatal(err)
			}
			upstreamMerge(doc, map[string]any{"spec": map[string]any{"calicoNetwork": map[string]any{"nodeAddressAutodetectionV4": "enp*"}}}, addKeys)
			patched += strings.Count(fmt.Sprint(doc), "enp*")
		}
		if patched != wrong {
			t.Errorf("the naive merge should patch %d documents, not %d", wrong, patched)
		}
	}

	root := tree{path: before}.write(t)
	for range 2 {
		if err := sealer.Apply(root, shared.Read(t, "sealer/Clusterfile-calico-merge.yaml")); err != nil {
			t.Fatal(err)
		}
		expect(t, root, tree{path: strings.Replace(before, "all()\n", "all()\n    nodeAddressAutodetectionV4:\n      interface: \"enp*\"\n", 1)})
	}
}

func TestRealClusterfiles(t *testing.T) {
	for name, want := range map[string]tree{
		"mixed-kinds":   {"etc/mysql.yaml": "test\n", "etc/redis.yaml": "test\n"},
		"three-configs": {"etc/mysql.yaml": "test\n", "etc/redis.yaml": "test\n", "etc/registry.yaml": "domain: image.cai-inc.com\nip: 172.16.0.1\n"},
	} {
		root := tree{"etc/mysql.yaml": "old"}.write(t)
		if err := sealer.Apply(root, shared.Read(t, "sealer/Clusterfile-"+name+".yaml")); err != nil {
			t.Fatal(err)
		}
		expect(t, root, want)
	}
}

func TestApply(t *testing.T) {
	root := tree{"a.yaml": "interface: x\n", "link": "-> a.yaml", "emptied": "x"}.write(t)
	if err := os.Chmod(filepath.Join(root, "a.yaml"), 0o471); err != nil {
		t.Fatal(err)
	}
	err := sealer.Apply(root, []byte(
		config(`path: a.yaml, strategy: merge, data: 'interface: "eth.*|en.*"'`)+
			config(`path: ./link, strategy: merge, data: "mtu: null"`)+
			"---\napiVersion: v1\nkind: Config\nclusters: []\n"+
			config(`path: emptied, strategy: "", process: "", data: ""`)+
			config(`path: b, appName: web, strategy: merge, data: "a: 1 # c"`)+
			config(`path: b, appName: web, strategy: merge, data: "b: 2"`)))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, root, tree{
		"a.yaml": "interface: \"eth.*|en.*\"\nmtu: null\n", "link": "-> a.yaml", "emptied": "", "application/apps/web/b": "a: 1 # c\nb: 2",
	})
	if info, err := os.Stat(filepath.Join(root, "a.yaml")); err != nil || info.Mode() != 0o471 {
		t.Errorf("the mode was not kept: %v, %v", info.Mode(), err)
	}
}

func TestApplyRefusesWhole(t *testing.T) {
	for spec, want := range map[string]string{
		`path: a, data: x, strategy: Merge`:       `Clusterfile:17: Config "c": spec.strategy: "Merge" is unknown`,
		`path: a, data: x, stratgy: merge`:        `unknown field "spec.stratgy"`,
		`path: a, data: x, process: toBase64`:     `"toBase64" is not supported`,
		`path: a, data: {b: 1}`:                   `spec.data must be one string`,
		`path: a`:                                 `spec.data: it is required`,
		`data: x`:                                 `spec.path: it is required`,
		`path: ../secret, data: x`:                `"../secret" leaves the root`,
		`path: a, appName: ../../.., data: x`:     `spec.appName`,
		`path: up/secret, data: x`:                `"up/secret": a symbolic link on the way leaves`,
		`path: up/new/file, data: x`:              `leaves the root`,
		`path: out, data: x`:                      `leaves the root`,
		`path: dangling, data: x`:                 `points to nothing`,
		`path: loop, data: x`:                     `"loop": `,
		`path: ., data: x`:                        `not a regular file`,
		`path: a/b, data: x`:                      `"a/b": `,
		`path: new, data: x`:                      `new`,
		`path: a, strategy: merge, data: "b: [}"`: `merge into a: patch`,
	} {
		t.Run(spec, func(t *testing.T) {
			before := tree{
				"secret": "s", "root/a": "a: 1", "root/up": "-> ..", "root/out": "-> ../secret",
				"root/dangling": "-> ../nothing", "root/loop": "-> loop",
			}
			dir := before.write(t)
			err := sealer.Apply(filepath.Join(dir, "root"), []byte(config(`path: a, data: "a: 2"`)+config(`path: new/file, data: x`)+config(spec)))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
			expect(t, dir, before)
		})
	}
}

func TestApplyNeverSucceedsAtNothing(t *testing.T) {
	const good = "kind: Config\nspec: {path: a, data: x}\n---\n"
	for clusterfile, want := range map[string]string{
		"":                    "nothing to apply",
		"kind: Cluster":       "nothing to apply",
		good + "kind: CONFIG": "Clusterfile:4: this looks like a Config",
		good + "Kind: Config\nspec: {path: b, data: x}": "looks like a Config",
	} {
		if err := sealer.Apply(t.TempDir(), []byte(clusterfile)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", clusterfile, err)
		}
	}
}
