//go:build !oldest

package testserver

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	servertesting "k8s.io/apiextensions-apiserver/pkg/cmd/server/testing"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func (s *Server) startInProcess() error {
	dir, err := os.MkdirTemp("", "testserver")
	if err != nil {
		return err
	}
	s.cleanup = append(s.cleanup, func() error { return os.RemoveAll(dir) })
	etcd, err := s.startEtcd(filepath.Join(dir, "etcd"))
	if err != nil {
		return err
	}

	// The server expects a kube-apiserver to delegate to. A stub stands in.
	stub := httptest.NewServer(http.NotFoundHandler())
	s.cleanup = append(s.cleanup, func() error { stub.Close(); return nil })
	kubeconfig := filepath.Join(dir, "kubeconfig")
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"stub": {Server: stub.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"stub": {Cluster: "stub"}},
		CurrentContext: "stub",
	}, kubeconfig)
	if err != nil {
		return err
	}

	server, err := servertesting.StartTestServer(logger{}, nil, []string{
		"--etcd-servers=" + etcd,
		"--etcd-prefix=/registry",
		"--kubeconfig=" + kubeconfig,
		"--authentication-kubeconfig=" + kubeconfig,
		"--authorization-kubeconfig=" + kubeconfig,
		"--authentication-skip-lookup",
		"--enable-priority-and-fairness=false",
		"--disable-admission-plugins=NamespaceLifecycle,MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ValidatingAdmissionPolicy,MutatingAdmissionPolicy",
	}, nil)
	if err != nil {
		return err
	}
	s.cleanup = append(s.cleanup, func() error { server.TearDownFn(); return nil })
	s.Config, s.Mapper = server.ClientConfig, s.mapper
	s.Config.ContentType, s.Config.AcceptContentTypes = "", "" // it asks for protobuf, which custom resources lack
	return nil
}

func (s *Server) startEtcd(dir string) (address string, err error) {
	anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync, config.LogLevel, config.EnableGRPCGateway = dir, true, "fatal", false
	config.ListenClientUrls, config.AdvertiseClientUrls = anyPort, anyPort
	config.ListenPeerUrls, config.AdvertisePeerUrls = anyPort, anyPort
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	s.cleanup = append(s.cleanup, func() error { etcd.Close(); return nil })
	select {
	case <-etcd.Server.ReadyNotify():
		return "http://" + etcd.Clients[0].Addr().String(), nil
	case <-time.After(patience):
		return "", errors.New("etcd did not become ready")
	}
}

// logger stands in for a test, of which TestMain has none.
type logger struct{}

func (logger) Logf(string, ...any)               {}
func (logger) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (logger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
