package stage

import (
	"bytes"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

// CheckDeepEqual tries the kind's DeepEqual(other *T) bool, if it has one. The
// subject has v at n, and the others, which may be nil, differ from it only there.
// If the fault would show again at every path below n, wholeSubtree is true.
func CheckDeepEqual(k *fieldtree.Kind, n *fieldtree.Node, v any, s *Subject, others ...*Subject) (losses []compare.Loss, wholeSubtree bool) {
	self := reflect.TypeOf(s.Object)
	m, ok := self.MethodByName("DeepEqual")
	if !ok || m.Type != reflect.FuncOf([]reflect.Type{self, self}, []reflect.Type{reflect.TypeFor[bool]()}, false) {
		return nil, false
	}
	equal := func(a, b runtime.Object) bool {
		return m.Func.Call([]reflect.Value{reflect.ValueOf(a), reflect.ValueOf(b)})[0].Bool()
	}
	add := func(fault compare.Fault, got, advice string) {
		losses = append(losses, compare.Loss{Fault: fault, Path: n.Path, Input: s.Doc, Got: got,
			Advice: advice + " Generate DeepEqual again."})
	}
	err := safely.Do(func() {
		if !n.IsVariation(v) {
			if twin, err := k.Decode(s.Input); err == nil && !equal(s.Object, twin) {
				wholeSubtree = true
				add(compare.Changed, "false for an identical object", "Equal objects count as different.")
			}
		}
		for _, other := range others {
			differs := other != nil && !bytes.Equal(s.Output, other.Output)
			if differs && (equal(s.Object, other.Object) || equal(other.Object, s.Object)) {
				wholeSubtree = n.Form == fieldtree.Object && n.Elem == nil && !n.IsValueStruct() && !n.EmptyIsUnset
				add(compare.Dropped, "true for "+string(other.Input),
					"DeepEqual overlooks this field, or takes unset for empty, so a change to it would not be written.")
			}
		}
	})
	if err != nil {
		add(compare.Failed, err.Error(), "DeepEqual must not panic.")
	}
	return losses, wholeSubtree || err != nil
}
