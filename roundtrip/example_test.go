package roundtrip_test

import (
	"fmt"
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/roundtrip"
)

type Queue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              *QueueSpec `json:"spec,omitempty"`
}

type QueueSpec struct {
	// +kubebuilder:default=true
	Durable bool `json:"durable,omitempty"`
}

func (q *Queue) DeepCopyObject() runtime.Object {
	out := &Queue{TypeMeta: q.TypeMeta, ObjectMeta: *q.DeepCopy()}
	if q.Spec != nil {
		out.Spec = &QueueSpec{Durable: q.Spec.Durable}
	}
	return out
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Queue{})
	return scheme
}

func ExampleCheck() {
	findings, err := roundtrip.Check(newScheme(), roundtrip.CRDs(os.DirFS("testdata"), "*.yaml"))
	if err != nil {
		fmt.Println(err)
	}
	for _, f := range findings {
		fmt.Println(f)
	}
	// Output:
	// example.com/v1 Queue: spec.durable: Changed (json)
	//   input: {"apiVersion":"example.com/v1","kind":"Queue","spec":{"durable":false}}
	//   got:   {"apiVersion":"example.com/v1","kind":"Queue","spec":{}}
	//   false is omitted, so the default true replaces it. Make QueueSpec.Durable a *bool, tagged `json:"durable,omitempty"`.
}

func TestRoundTrip(t *testing.T) {
	roundtrip.Test(t, newScheme(),
		roundtrip.CRDs(os.DirFS("testdata"), "*.yaml"),
		roundtrip.Allow("Queue", "spec.durable", roundtrip.Changed, "v1 is frozen; fixed in v2"),
	)
}
