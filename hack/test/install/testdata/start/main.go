// A controller that does not use nilsafe yet.
package main

import (
	"log"

	ctrl "sigs.k8s.io/controller-runtime"
)

var controllers []func(ctrl.Manager) error

func main() {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	for i := 0; i < len(controllers) && err == nil; i++ {
		err = controllers[i](manager)
	}
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	log.Fatal(err)
}
