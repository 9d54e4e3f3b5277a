// Package lab runs an operator against an API server of its own, takes resources
// through a series of specs, and records what the operator makes of each.
//
// The operator reaches the server through a proxy, which is how the lab knows its
// children, its refused writes, and when it has nothing left to do.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Options say what to run.
type Options struct {
	CRDs    []*apiextensionsv1.CustomResourceDefinition
	Command []string
	Env     []string // NAME=VALUE
	// Width is the most resources that exist at once.
	Width int
}

// A Lab is a running server and operator. It is not safe for concurrent use.
type Lab struct {
	Options
	client   client.Client
	proxy    *proxy
	journal  *journal
	operator *process
	dir      string
	cleanUp  []func()

	// Trials counts the resources that were created.
	Trials int
}

// Start starts the server, without the operator. Call Close even if it fails.
func (l *Lab) Start(ctx context.Context) (err error) {
	if _, err := exec.LookPath(l.Command[0]); err != nil {
		return fmt.Errorf("%w; build the operator first, and name its program after --", err)
	}
	if l.dir, err = os.MkdirTemp("", "effect-"); err != nil {
		return err
	}
	l.onClose(func() { os.RemoveAll(l.dir) })
	cfg, err := l.startServer()
	if err != nil {
		return err
	}
	if _, err := envtest.InstallCRDs(cfg, envtest.CRDInstallOptions{CRDs: l.CRDs, MaxTime: time.Minute}); err != nil {
		return fmt.Errorf("%w; nilsafe check says why a server refuses a CRD", err)
	}
	if l.client, err = client.New(cfg, client.Options{}); err != nil {
		return err
	}
	l.journal = newJournal()
	nodes, stop := context.WithCancel(ctx)
	l.onClose(stop)
	go l.playNodes(nodes)
	if l.proxy, err = startProxy(cfg, l.journal); err != nil {
		return err
	}
	l.onClose(l.proxy.close)
	l.onClose(func() { l.operator.stop() })
	return nil
}

func (l *Lab) onClose(f func()) { l.cleanUp = append(l.cleanUp, f) }

// Close ends every process, and removes every file.
func (l *Lab) Close() {
	for i := len(l.cleanUp) - 1; i >= 0; i-- {
		l.cleanUp[i]()
	}
	l.cleanUp = nil
}

// Requests counts those of the operator.
func (l *Lab) Requests() int {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	return l.journal.requests
}

func (l *Lab) startServer() (*rest.Config, error) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	server, missingServer := findProgram("kube-apiserver")
	etcd, missingEtcd := findProgram("etcd")
	if missingServer != nil || missingEtcd != nil {
		return nil, errors.New("kube-apiserver and etcd are in neither KUBEBUILDER_ASSETS nor PATH; get them with\n" +
			"    export KUBEBUILDER_ASSETS=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@latest " +
			"use -p path)")
	}
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}
	env.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	env.ControlPlane.GetAPIServer().Path = server
	env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.0.0.0/16").
		// No controller would remove the finalizers that these add, and no webhook has a Service.
		Set("enable-garbage-collector", "false").
		Append("disable-admission-plugins", "StorageObjectInUseProtection", "NamespaceLifecycle", "Priority",
			"RuntimeClass", "PersistentVolumeClaimResize", "MutatingAdmissionWebhook", "ValidatingAdmissionWebhook")
	cfg, err := env.Start()
	l.onClose(func() { _ = env.Stop() }) // it kills what does not stop
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", server, err)
	}
	cfg.QPS, cfg.WarningHandler = -1, rest.NoWarnings{}
	return cfg, nil
}

func findProgram(name string) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(name)
}
