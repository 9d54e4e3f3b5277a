package guard_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/apis/guard"
)

// Lamp is a lossy kind.
type Lamp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Lit   bool             `json:"lit,omitempty"`
		Every *metav1.Duration `json:"every,omitempty"`
		Fuse  *fuse            `json:"fuse,omitempty"`
		Bulbs []struct {
			Watts uint8 `json:"watts"`
		} `json:"bulbs,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase    string `json:"phase,omitempty"`
		Replicas int    `json:"replicas"`
	} `json:"status"`
}

func (l *Lamp) DeepCopyObject() runtime.Object { panic("not needed") }

type fuse struct{}

func (*fuse) UnmarshalJSON([]byte) error { panic("blown") }

var lamps = schema.GroupVersion{Group: "example.com", Version: "v1"}

const collection = "/apis/example.com/v1/namespaces/a/lamps"

func newScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	s.AddKnownTypes(lamps, &Lamp{})
	s.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Namespace{}, &corev1.Service{})
	metav1.AddToGroupVersion(s, lamps)
	return s
}

// lamp returns an object as the server writes it.
func lamp(name string, version int, spec string) string {
	return fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":"Lamp","metadata":{"name":%q,"namespace":"a","resourceVersion":"%d"},"spec":{%s}}`, name, version, spec)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// A body fails its test unless it is closed.
type body struct {
	io.Reader
	closed bool
}

func (b *body) Close() error { b.closed = true; return nil }

func newBody(t *testing.T, r io.Reader) *body {
	b := &body{Reader: r}
	t.Cleanup(func() {
		if !b.closed {
			t.Error("a body was not closed")
		}
	})
	return b
}

func reply(t *testing.T, status int, r io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: newBody(t, r)}
}

// A rig is a guard over replies that the test makes up.
type rig struct {
	*guard.Guard
	t       *testing.T
	reports []string
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.Guard = guard.New(newScheme(), func(w guard.Withheld) {
		if w.Err == nil {
			t.Errorf("%+v has no error", w)
		}
		r.reports = append(r.reports, fmt.Sprintf("%s %s/%s %s", w.GVK.Kind, w.Namespace, w.Name, w.Path))
	})
	return r
}

func (r *rig) read(path string, source io.Reader) (string, error) {
	req, _ := http.NewRequestWithContext(r.t.Context(), http.MethodGet, "https://127.0.0.1"+path, nil)
	resp, err := r.Wrap(roundTripper(func(*http.Request) (*http.Response, error) { return reply(r.t, http.StatusOK, source), nil })).RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return string(data), err
}

// get returns what the client gets of a reply that arrives byte by byte.
func (r *rig) get(path, text string) string {
	r.t.Helper()
	got, err := r.read(path, iotest.OneByteReader(strings.NewReader(text)))
	if err != nil {
		r.t.Fatal(err)
	}
	return got
}
