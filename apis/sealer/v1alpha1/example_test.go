package v1alpha1_test

import (
	"fmt"

	"github.com/nilsafe/nilsafe/apis/sealer/v1alpha1"
)

func Example() {
	var config *v1alpha1.Config
	fmt.Println(config.GetSpec().GetStrategy(), config.GetSpec().HasData())

	config = &v1alpha1.Config{}
	config.Spec.SetData("")
	fmt.Println(config.GetSpec().HasData())
	// Output:
	// overwrite false
	// true
}
