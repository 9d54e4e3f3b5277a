package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

var modelSeed = flag.Uint64("model-seed", 1, "make other versions for TestConversionAgreesWithAModel")

// A converter is the program in testdata/converter, running.
type converter struct {
	mu  sync.Mutex
	in  *json.Encoder
	out *json.Decoder
}

func startConverter(t *testing.T, program string) *converter {
	cmd := exec.Command(program)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { must(t, errors.Join(in.Close(), cmd.Wait())) })
	return &converter{in: json.NewEncoder(in), out: json.NewDecoder(out)}
}

func (c *converter) call(request, converted any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(c.in.Encode(request), c.out.Decode(converted))
}

func (c *converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	response := &apiextensionsv1.ConversionResponse{Result: metav1.Status{Status: metav1.StatusSuccess}}
	err := json.NewDecoder(r.Body).Decode(&review)
	if err == nil {
		err = c.call(review.Request, &response.ConvertedObjects)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	response.UID, review.Request, review.Response = review.Request.UID, nil, response
	_ = json.NewEncoder(w).Encode(review) // the server reports a broken reply
}

// A modelled object is one of a kind, and the value that the model says it has.
type modelled struct {
	t     *testing.T
	kind  string
	spec  structure
	value any
	story []string
}

func (m *modelled) view(s side) members {
	spec := members{}
	m.spec.show(s, m.value, spec)
	return spec
}

func (m *modelled) object(s side, namespace string, spec members) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: members{
		"apiVersion": "model.example.com/" + s.version(), "kind": m.kind, "metadata": members{"namespace": namespace, "name": "a"}, "spec": spec,
	}}
}

func (m *modelled) did(what string, s side, spec members) {
	m.story = append(m.story, fmt.Sprintf("%s in %s: %s", what, s.version(), jsontree.Text(spec)))
}

func (m *modelled) check(s side, want, got any) {
	m.t.Helper()
	for _, d := range jsontree.Diff(want, got) {
		m.t.Fatalf("%s in %s: %s is %s, and in the model %s, after\n%s", m.kind, s.version(), d.Path, jsontree.Text(d.New), jsontree.Text(d.Old),
			strings.Join(m.story[max(0, len(m.story)-3):], "\n"))
	}
}

// withoutEmpty removes empty lists and objects, which server-side apply leaves or takes as it likes.
func withoutEmpty(v any) any {
	switch v := v.(type) {
	case members:
		for name := range v {
			if v[name] = withoutEmpty(v[name]); v[name] == nil {
				delete(v, name)
			}
		}
		if len(v) == 0 {
			return nil
		}
	case []any:
		for i := range v {
			v[i] = withoutEmpty(v[i])
		}
		if len(v) == 0 {
			return nil
		}
	}
	return v
}

// TestConversionAgreesWithAModel generates pairs of versions from every kind of
// change, and edits objects in either version.
func TestConversionAgreesWithAModel(t *testing.T) {
	d := dice{Rand: rand.New(rand.NewPCG(*modelSeed, 0))}
	specs, source := randomVersions(d, 4)
	module := scratch.New(t)
	module.Write("v1/types.go", source[oldSide])
	module.Write("v2/types.go", source[hubSide])
	module.Copy("testdata/converter/main.go", "main.go")
	module.Run(module.Nilsafe, "gen", "--crd-dir", "crds", "./v1", "./v2")
	module.Run("go", "build", "-o", "converter.exe", ".")
	program := filepath.Join(module.Dir, "converter.exe")
	if findings := module.Run(program, "crds"); findings != "" {
		t.Errorf("roundtrip finds:\n%s", findings)
	}
	webhook := startConverter(t, program)
	each := func(t *testing.T, firstKind, rounds int, run func(m *modelled)) {
		for i := firstKind; i < len(specs); i++ {
			for range rounds {
				run(&modelled{t: t, kind: fmt.Sprint("Kind", i), spec: specs[i]})
			}
		}
	}

	t.Run("without a server", func(t *testing.T) {
		each(t, 0, 6, func(m *modelled) {
			by := side(d.IntN(2))
			m.value = m.spec.fresh(d, by)
			object := m.object(by, "a", nil).Object
			flip := func() {
				var converted []members
				by = 1 - by
				must(t, webhook.call(members{"desiredAPIVersion": "model.example.com/" + by.version(), "objects": []any{object}}, &converted))
				object = converted[0]
				m.check(by, m.view(by), object["spec"])
			}
			for range 30 {
				object["spec"] = m.view(by)
				m.did("written", by, m.view(by))
				if flip(); d.oneIn(2) {
					flip()
				}
				m.value = m.spec.edited(d, by, m.value)
			}
		})
	})

	for storage := range side(2) {
		t.Run("stored as "+storage.version(), func(t *testing.T) {
			server.InstallCRDs(t, crdsIn(t, os.DirFS(module.Dir), "crds/*"), testserver.ServeWebhook(t, webhook).Converts, storedAs(storage.version()))
			get := func(m *modelled, s side, namespace string) *unstructured.Unstructured {
				return reread(m.t, "model.example.com/"+s.version(), m.kind, client.ObjectKey{Namespace: namespace, Name: "a"})
			}
			// This also passes the object through the other version, which clears the
			// stash of what a client of the stored version has just replaced.
			label := func(m *modelled, namespace string, step int) {
				must(m.t, server.Client.Patch(t.Context(), m.object(1-storage, namespace, nil), mergePatch(fmt.Sprintf(`{"metadata":{"labels":{"step":"%d"}}}`, step))))
			}
			t.Run("update and merge patch", func(t *testing.T) {
				each(t, 0, 1, func(m *modelled) {
					namespace := server.Namespace(t)
					m.value = m.spec.fresh(d, hubSide)
					must(t, server.Client.Create(t.Context(), m.object(hubSide, namespace, m.view(hubSide))))
					for step := range 12 {
						by := side(d.IntN(2))
						before := get(m, by, namespace)
						after := before.DeepCopy()
						m.value = m.spec.edited(d, by, m.value)
						after.Object["spec"] = m.view(by)
						if m.did([]string{"update", "merge patch"}[step%2], by, m.view(by)); step%2 == 0 {
							must(t, server.Client.Update(t.Context(), after))
						} else {
							must(t, server.Client.Patch(t.Context(), after, client.MergeFrom(before)))
						}
						label(m, namespace, step)
						for s := range side(2) {
							m.check(s, m.view(s), get(m, s, namespace).Object["spec"])
						}
					}
				})
			})
			// Each version has a manager, which applies half of the spec and a label.
			t.Run("apply", func(t *testing.T) {
				each(t, len(specs)/2, 1, func(m *modelled) {
					namespace, half := server.Namespace(t), len(m.spec)/2
					parts := [2]structure{m.spec[:half], m.spec[half:]}
					values := [2]any{parts[oldSide].fresh(d, oldSide), parts[hubSide].fresh(d, hubSide)}
					for step := range 12 {
						by := side(step % 2)
						values[by] = parts[by].edited(d, by, values[by])
						spec := members{}
						parts[by].show(by, values[by], spec)
						object := m.object(by, namespace, spec)
						object.SetLabels(map[string]string{by.version(): "a"})
						m.did("apply", by, spec)
						must(t, apply(t, object, by.version()))
						if label(m, namespace, step); step == 0 {
							continue
						}
						m.value = slices.Concat(values[oldSide].([]any), values[hubSide].([]any))
						for s := range side(2) {
							got := get(m, s, namespace)
							m.check(s, withoutEmpty(m.view(s)), withoutEmpty(got.Object["spec"]))
							wantTree(t, got.GetLabels(), fmt.Sprintf(`{v1: a, v2: a, step: "%d"}`, step))
						}
					}
				})
			})
		})
	}
}
