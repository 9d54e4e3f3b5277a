package settings_test

import (
	"fmt"

	"github.com/nilsafe/nilsafe/apis/settings"
)

func Example() {
	resolved := settings.Resolve(
		settings.Layer{Name: "the defaults", Values: map[string]string{"LOG_LEVEL": "INFO", "PORT": "8080"}},
		settings.Layer{Name: "spec.logLevel", Values: map[string]string{"LOG_LEVEL": "WARN"}},
		settings.Layer{Name: "spec.extraProperties"},
	)
	data := resolved.Values()   // for the ConfigMap
	record := resolved.Record() // for an annotation on it
	hash := resolved.Hash()     // for an annotation on the pod template

	data["LOG_LEVEL"] = "DEBUG" // kubectl edit configmap
	for _, edit := range resolved.HandEdits(data, record) {
		fmt.Println(edit)
	}
	fmt.Println(len(hash))
	// Output:
	// LOG_LEVEL was changed; set it in spec.logLevel
	// 32
}
