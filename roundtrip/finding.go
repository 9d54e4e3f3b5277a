package roundtrip

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/search"
)

// A Fault is what happened to a value.
type Fault string

// [Test] logs Respelled and Foreign, and fails on the others.
const (
	// Dropped is a declared value that did not come back.
	Dropped Fault = "Dropped"
	// Added is a value that came back although nobody declared it.
	Added Fault = "Added"
	// Changed is a value that came back as another. That includes a zero that
	// gives way to the schema's default, and a default that gives way to a zero.
	Changed Fault = "Changed"
	// Aliased is memory that a copy or a converted object shares with its source.
	Aliased Fault = "Aliased"
	// Failed is a panic or an error.
	Failed Fault = "Failed"
	// Respelled is a value that came back written another way, as 1m does in 1m0s.
	Respelled Fault = "Respelled"
	// Foreign is a zero dropped or written by a type from another module, such
	// as corev1, where zero means unset by convention.
	Foreign Fault = "Foreign"
	// Invalid is a legal object that the server would refuse once it is converted.
	// The path is that of the value in the other version.
	Invalid Fault = "Invalid"
	// Undecodable is a value that the schema admits and the Go type cannot decode,
	// such as 1d for a metav1.Duration. One such object fails every LIST of its kind.
	// Where only an odd value shows it, as with an int32, it is only logged.
	Undecodable Fault = "Undecodable"
)

// A Finding is one fault at one path of one kind, in one stage.
type Finding struct {
	GVK   schema.GroupVersionKind
	Fault Fault
	// Stage is json, prune, yaml, cbor, unstructured, deepcopy, deepequal,
	// defaults, conversion, edit or accessors. Path is like
	// spec.pools[*].rules[*].retry, with [*] for lists and maps alike; it is
	// empty for the object as a whole.
	Stage, Path string
	// Input is the smallest JSON document found to show the fault, and Got is
	// what came back: a document, or the text of an error.
	Input, Got string
	// Advice says what went wrong and what to do about it.
	Advice string
}

// String returns the finding as [Test] prints it.
func (f Finding) String() string {
	return fmt.Sprintf("%s\n  input: %s\n  got:   %s\n  %s", f.headline(), f.Input, f.Got, f.Advice)
}

func (f Finding) headline() string {
	return fmt.Sprintf("%s: %s: %s (%s)", label(f.GVK), cmp.Or(f.Path, "the whole object"), f.Fault, f.Stage)
}

func label(gvk schema.GroupVersionKind) string { return gvk.GroupVersion().String() + " " + gvk.Kind }

// A graded finding knows whether it fails a test.
type graded struct {
	Finding
	severity compare.Severity
	zero     compare.Zero
}

func compareFindings(a, b graded) int {
	return cmp.Or(compareGVK(a.GVK, b.GVK), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Stage, b.Stage))
}

func newFindings(gvk schema.GroupVersionKind, found []search.Finding) (out []graded) {
	for _, f := range found {
		got, isText := f.Got.(string)
		if !isText {
			got = jsontree.Text(f.Got)
		}
		out = append(out, graded{Finding{gvk, Fault(f.Fault), f.Stage, f.Path.Pattern(), jsontree.Text(f.Input), got,
			f.Advice}, f.Severity, f.Zero})
	}
	return out
}
