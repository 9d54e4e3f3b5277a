package m

import (
	"encoding/json"
	"fmt"

	"github.com/nilsafe/nilsafe/apis/overlay"

	v1 "example.com/m/apis/example.com/v1"
)

func keyed(text string) *v1.Shape_Keyed {
	var x v1.Shape_Keyed
	if err := json.Unmarshal([]byte(text), &x); err != nil {
		panic(err)
	}
	return &x
}

// This struct encodes itself, and still merges by field and key.
func Example_overlay() {
	const (
		base = `{"a,b":[{"port":1,"name":"x"}],"note":null,"old":"a","other":{"a":1},"ports":[{"port":1,"name":"x"}]}`
		over = `{"a,b":[{"port":2}],"note":"","old":null,"other":{"b":0},"ports":[{"port":1,"protocol":"TCP"},{"port":1,"protocol":"UDP"}]}`
	)
	merged, patched := keyed(base), keyed(base)
	fmt.Println(overlay.Merge(merged, keyed(over)), overlay.Patch(patched, []byte(over)))
	show(merged)
	show(patched)
	fmt.Println(overlay.Drift(keyed(over), merged))
	fmt.Println(overlay.Patch(&v1.Shape_Nulls{}, []byte(`{"trys": 1}`)))
	// Output:
	// <nil> <nil>
	// {"a,b":[{"name":"x","port":1},{"port":2}],"note":"","old":null,"other":{"a":1,"b":0},"ports":[{"name":"x","port":1,"protocol":"TCP"},{"port":1,"protocol":"UDP"}]}
	// {"a,b":[{"port":2},{"name":"x","port":1}],"note":"","other":{"a":1,"b":0},"ports":[{"name":"x","port":1,"protocol":"TCP"},{"port":1,"protocol":"UDP"}]}
	// [] <nil>
	// patch: trys is an unknown field
}
