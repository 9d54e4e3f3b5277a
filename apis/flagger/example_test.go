package flagger_test

import (
	"fmt"
	"io/fs"

	"github.com/nilsafe/nilsafe/apis/flagger"
)

func Example() {
	names, _ := fs.Glob(flagger.CRDs, "*.yaml")
	fmt.Println(names)
	// Output: [flagger.app_alertproviders.yaml flagger.app_canaries.yaml flagger.app_metrictemplates.yaml]
}
