package v1beta1_test

import (
	"encoding/json"
	"fmt"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
)

func Example() {
	var c v1beta1.Canary
	fmt.Println(c.GetSpec().GetAnalysis().GetMaxWeight()) // never panics, never writes

	c.Spec.SetSkipAnalysis(false)
	c.Spec.EnsureService().SetHosts([]string{})
	text, _ := json.Marshal(&c)
	fmt.Println(string(text))
	// Output:
	// 100
	// {"spec":{"service":{"hosts":[]},"skipAnalysis":false}}
}
