package main

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/examples/che"
	"github.com/nilsafe/nilsafe/hack/examples/nebula"
)

// examples are those that have children.
var examples = map[string]func(ctrl.Manager) error{
	"che": func(mgr ctrl.Manager) error {
		return (&che.Reconciler{Client: mgr.GetClient(), Events: mgr.GetEventRecorder("che")}).Setup(mgr)
	},
	"nebula": func(mgr ctrl.Manager) error {
		r := &nebula.Reconciler{
			Client: mgr.GetClient(),
			// effect's proxy refuses it
			URL: func(client.ObjectKey, string, int) string { return "http://daemon.invalid" },
		}
		for _, name := range []string{"graphd", "metad", "storaged"} {
			r.Components = append(r.Components, nebula.Component{Name: name, Base: []byte("--daemonize=false\n")})
		}
		return r.Setup(mgr)
	},
}
