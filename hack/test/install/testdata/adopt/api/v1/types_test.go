package v1

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/roundtrip"
)

func TestRoundTrip(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	roundtrip.Test(t, scheme, roundtrip.CRDs(os.DirFS("../../config/crd/bases"), "*.yaml"))
}

func Example() {
	var pool Pool
	on := pool.GetSpec().GetDrain()                // true: the default, even with no spec
	pool.EnsureSpec().EnsureScale().SetReplicas(0) // sent as 0
	text, _ := json.Marshal(pool.Spec)
	fmt.Println(on, string(text))
	// Output: true {"scale":{"replicas":0}}
}
