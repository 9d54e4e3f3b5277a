package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/hack/internal/steps"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

var (
	diffOld = flag.String("diff-old", "testdata/diff-old.yaml", "the CRDs that TestDiffWitnesses starts from")
	diffNew = flag.String("diff-new", "testdata/diff-new.yaml", "those that it upgrades to")
)

type diffFinding struct{ Rule, Path, Witness, Message string }

// Each witness is stored under the old CRDs. After the upgrade, the server does to it what its finding says.
func TestDiffWitnesses(t *testing.T) {
	text, _ := exec.Command(scratch.New(t).Nilsafe, "diff", "--format", "json", *diffOld, *diffNew).Output()
	var report struct{ Findings []diffFinding }
	must(t, json.Unmarshal(text, &report))
	findings := slices.DeleteFunc(report.Findings, func(f diffFinding) bool { return f.Witness == "" })
	if t.Logf("%d witnesses", len(findings)); len(findings) == 0 {
		t.Fatal("there is nothing to try")
	}
	old, err := os.ReadFile(*diffOld)
	must(t, err)
	server.InstallCRDs(t, old)

	namespace, stored := server.Namespace(t), make([]*unstructured.Unstructured, len(findings))
	witness := func(i int, prefix string) *unstructured.Unstructured {
		obj := testserver.Objects(t, namespace, []byte(findings[i].Witness))[0]
		obj.SetName(fmt.Sprint(prefix, i))
		return obj
	}
	for i := range findings {
		if stored[i], err = createWithStatus(t, witness(i, "old-")); err != nil {
			t.Fatalf("%s is refused before the upgrade: %v", findings[i].Witness, err)
		}
	}
	upgradeCRDs(t, *diffNew)

	for i, f := range findings {
		// The server takes a moment to serve an upgraded CRD.
		testserver.Eventually(t, func() error {
			read := reread(t, stored[i].GetAPIVersion(), stored[i].GetKind(), client.ObjectKeyFromObject(stored[i]))
			again := witness(i, "new-")
			created, err := createWithStatus(t, again)
			_ = server.Client.Delete(t.Context(), again) // if it was created
			switch {
			case f.Rule == "pruned" && sameContent(stored[i], read):
				return fmt.Errorf("%s: nothing of %s is pruned", f.Path, f.Witness)
			case f.Rule == "default-changed" && err == nil && sameContent(stored[i], created):
				return fmt.Errorf("%s: %s is stored as before", f.Path, f.Witness)
			case f.Rule == "refused" && !strings.HasPrefix(f.Message, "an update must") && !apierrors.IsInvalid(err):
				return errors.Join(fmt.Errorf("%s: %s is not refused", f.Path, f.Witness), err)
			}
			return nil
		})
		if f.Rule == "refused" {
			err := server.Client.Patch(t.Context(), stored[i], mergePatch(`{"metadata":{"labels":{"a":"b"}}}`))
			if spared := !strings.Contains(f.Message, "no ratcheting"); spared != (err == nil) {
				t.Errorf("%s: a new label on %s gives %v, but the finding says: %s", f.Path, f.Witness, err, f.Message)
			}
		}
	}
}

func createWithStatus(t *testing.T, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	created := obj.DeepCopy()
	err := server.Client.Create(t.Context(), created)
	if status, has := obj.Object["status"]; err == nil && has {
		created.Object["status"] = status
		err = client.IgnoreNotFound(server.Client.Status().Update(t.Context(), created)) // without the subresource, Create has stored it
	}
	return created, err
}

func sameContent(a, b *unstructured.Unstructured) bool {
	a, b = a.DeepCopy(), b.DeepCopy()
	delete(a.Object, "metadata")
	delete(b.Object, "metadata")
	before, _ := jsontree.From(a)
	after, _ := jsontree.From(b)
	return jsontree.Equal(before, after)
}

func upgradeCRDs(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	must(t, err)
	for _, obj := range testserver.Objects(t, "", text) {
		var next, installed apiextensionsv1.CustomResourceDefinition
		must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &next))
		must(t, client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
			if err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(&next), &installed); err != nil {
				return err
			}
			installed.Spec = next.Spec
			return server.Client.Update(t.Context(), &installed)
		})))
	}
}

// The manual's recipes run on a repository with one release, which is installed and has an object.
func TestDiffRecipes(t *testing.T) {
	server.RequireReal(t)
	const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.diff.example.com}
spec:
  group: diff.example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {OAuth: {type: string}}}}}}}
`
	m := scratch.New(t)
	m.Write("config/crd/bases/pools.yaml", crd)
	m.Write("kubeconfig", server.Kubeconfig(t))
	server.InstallCRDs(t, []byte(crd))
	sh := shell(t, m, "KUBECONFIG=kubeconfig", "PATH="+os.Getenv("KUBEBUILDER_ASSETS")+":"+os.Getenv("PATH"))
	_, err := sh(`git init -q && git add config && git commit -q -m release && git tag v1.0.0
		kubectl create namespace shop
		echo '{"apiVersion": "diff.example.com/v1", "kind": "Pool", "metadata": {"name": "checkout"}, "spec": {"OAuth": "a"}}' | kubectl create -n shop -f -`)
	must(t, err)
	m.Write("config/crd/bases/pools.yaml", strings.Replace(crd, "OAuth", "oauth", 1))
	steps.Follow(t, m.Dir, steps.Page(t, "docs/diff.md"), func(script string) (string, error) {
		return sh(`nilsafe() { "` + m.Nilsafe + `" "$@"; }; helm() { cat config/crd/bases/*; }; ` + script)
	})
}
