// Operator is what the tests run nilsafe effect on. It has a switch for each fault, and the
// habits of real operators that are none. It uses nothing of nilsafe, unless it runs an example.
package main

import (
	"flag"
	"log"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/flowcontrol"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var (
	faults    = flag.String("faults", "", "the faults to switch on, with commas")
	namespace = flag.String("namespace", "", "the only namespace to watch")
	elect     = flag.Bool("elect", false, "wait to be the leader")
	delay     = flag.Duration("delay", 0, "the pause before each write")
	poll      = flag.Duration("poll", 0, "how often to reconcile anyway")
	qps       = flag.Float64("qps", 0, "the most requests a second, for all kinds together")
	nodePort  = flag.Int("node-port", 0, "the port that every shop asks for")
	malls     = flag.Bool("malls", true, "reconcile malls too")
	example   = flag.String("example", "", "the example to run instead")
)

func faulty(name string) bool { return slices.Contains(strings.Split(*faults, ","), name) }

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	cfg := ctrl.GetConfigOrDie()
	if *qps > 0 {
		cfg.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(*qps), int(*qps*1.5))
	}
	options := ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},

		LeaderElection: *elect, LeaderElectionID: "shops", LeaderElectionNamespace: "default",
		LeaseDuration: new(time.Hour),
	}
	if *namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{*namespace: {}}
	}
	mgr, err := ctrl.NewManager(cfg, options)
	if err != nil {
		return err
	}
	setup := setupShops
	if *example != "" {
		setup = examples[*example]
	}
	if err := setup(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func empty(kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": kind}}
}
