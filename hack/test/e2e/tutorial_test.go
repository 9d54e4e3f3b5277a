package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/hack/internal/steps"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/shared"
)

var kubebuilder = flag.String("kubebuilder", "", "the `folder` of a real kubebuilder, for TestTutorial; nilsafe must then be installed as the README says")

// fetching matches the lines that need the network. hack/test/install tries those.
var fetching = regexp.MustCompile(`(?m)^go (get|mod tidy).*$`)

func TestTutorial(t *testing.T) {
	server.RequireReal(t)
	m := scratch.Module{TB: t, Dir: t.TempDir()}
	if *kubebuilder == "" {
		m = scratch.New(t)
		m.Run("go", "mod", "edit", "-module=example.com/pools")
		m.Run("install", "-D", m.Nilsafe, "bin/nilsafe")
	}
	path := cmp.Or(*kubebuilder, filepath.Join(shared.Root(), "hack/test/testdata/scaffold")) + string(os.PathListSeparator) + os.Getenv("PATH")
	sh := shell(t, m, "PATH="+path)
	steps.Follow(t, m.Dir, steps.Page(t, "docs/tutorial.md"), func(script string) (string, error) {
		if *kubebuilder == "" {
			script = fetching.ReplaceAllString(script, "")
		}
		return sh(script)
	})

	runManager(t, m)
	sample := testserver.Objects(t, server.Namespace(t), []byte(m.Read("config/samples/apps_v1_pool.yaml")))[0]
	must(t, server.Client.Create(t.Context(), sample))
	var stored map[string]any
	testserver.Eventually(t, func() error {
		if stored = reread(t, "apps.example.com/v2", "Pool", client.ObjectKeyFromObject(sample)).Object; stored["status"] == nil {
			return fmt.Errorf("%v has no status", stored)
		}
		return nil
	})
	wantTree(t, stored["spec"], `{drain: false, scale: {replicas: 0}}`)
	wantTree(t, stored["status"], `{replicas: 0}`)
}

func shell(t *testing.T, m scratch.Module, env ...string) steps.Shell {
	return func(script string) (string, error) {
		cmd := exec.Command("bash", "-euc", script)
		cmd.Dir, cmd.Env = m.Dir, slices.Concat(os.Environ(), env, []string{"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com"})
		out, err := cmd.CombinedOutput()
		t.Logf("%s\n%s", script, out)
		return string(out), err
	}
}

func kubeconfig(t *testing.T) string {
	c := server.Config
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: c.Host, CertificateAuthorityData: c.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: c.CertData, ClientKeyData: c.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	})
	must(t, err)
	return string(text)
}

// runManager does what deploying would: it installs the CRD, and runs the project's manager as its webhook, on loopback.
func runManager(t *testing.T, m scratch.Module) {
	m.Write("cmd/main.go", strings.Replace(m.Read("cmd/main.go"), "webhook.Options{", `webhook.Options{Host: "127.0.0.1",`, 1))
	m.Run("go", "build", "-o", "bin/manager", "./cmd")
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	m.Write("bin/tls.crt", string(certificate))
	m.Write("bin/tls.key", string(key))
	m.Write("bin/kubeconfig", kubeconfig(t))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	address := free.Addr().(*net.TCPAddr)

	manager := exec.Command("bin/manager", "--kubeconfig=bin/kubeconfig", "--webhook-cert-path=bin", "--health-probe-bind-address=0", fmt.Sprint("--webhook-port=", address.Port))
	manager.Dir, manager.Stderr = m.Dir, t.Output()
	t.Cleanup(func() { // after the CRD has gone, which needs the webhook
		if manager.Process != nil {
			_ = manager.Process.Kill()
			_ = manager.Wait()
		}
	})
	webhook := testserver.Webhook{URL: "https://" + address.String() + "/convert", CABundle: certificate}
	server.InstallCRDs(t, []byte(m.Read("config/crd/bases/apps.example.com_pools.yaml")), webhook.Converts)
	must(t, manager.Start())
	testserver.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address.String())
		if err == nil {
			conn.Close()
		}
		return err
	})
}
