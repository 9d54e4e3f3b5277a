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

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/hack/internal/steps"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
	"github.com/nilsafe/nilsafe/internal/shared"
)

var kubebuilder = flag.String("kubebuilder", "", "the `folder` of a real kubebuilder, for TestTutorial; nilsafe must then be installed as the README says")

// fetching matches the lines that need the network. hack/test/install tries those.
var fetching = regexp.MustCompile(`(?m)^go (get|mod tidy).*$`)

var serviceReference = regexp.MustCompile(`"service":{"name":"([^"]*)","namespace":"([^"]*)"`)

func TestTutorial(t *testing.T) {
	server.RequireReal(t)
	m := scratch.Module{TB: t, Dir: filepath.Join(t.TempDir(), "pools")} // kubebuilder names things after the folder
	must(t, os.Mkdir(m.Dir, 0o755))
	if *kubebuilder == "" {
		m = scratch.New(t)
		m.Run("go", "mod", "edit", "-module=example.com/pools")
		m.Run("install", "-D", m.Nilsafe, "bin/nilsafe")
	}
	path := cmp.Or(*kubebuilder, filepath.Join(shared.Root(), "hack/test/testdata/scaffold")) + string(os.PathListSeparator) + os.Getenv("PATH")
	sh := shell(t, m, "PATH="+path)
	steps.Follow(t, m.Dir, steps.Page(t, "docs/tutorial.md")+steps.Page(t, "docs/effect.md"), func(script string) (string, error) {
		if *kubebuilder == "" {
			script = fetching.ReplaceAllString(script, "")
		}
		return sh(script)
	})

	m.Run("go", "test", "./internal/...") // the suites that run on envtest
	deploy(t, m)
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

	must(t, server.Client.Patch(t.Context(), &unstructured.Unstructured{Object: stored}, mergePatch(`{"spec":{"zones":[]}}`)))
	must(t, server.Client.Patch(t.Context(), sample, mergePatch(`{"metadata":{"annotations":null}}`)))
	wantTree(t, reread(t, "apps.example.com/v2", "Pool", client.ObjectKeyFromObject(sample)).Object["spec"],
		`{drain: false, scale: {replicas: 0}, zones: []}`)

	key := client.ObjectKeyFromObject(sample)
	for _, step := range [][2]string{
		{`{"spec":{"containers":[{"name":"log","image":"busybox"},{"name":"web","tty":true}]}}`, "nginx:1.29 true busybox false "},
		{`null`, "nginx:1.29 false "},
	} {
		patch := mergePatch(`{"spec":{"template":` + step[0] + `}}`)
		must(t, server.Client.Patch(t.Context(), &unstructured.Unstructured{Object: stored}, patch))
		testserver.Eventually(t, func() error {
			deployment, got := &appsv1.Deployment{}, ""
			must(t, server.Client.Get(t.Context(), key, deployment))
			for _, c := range deployment.Spec.Template.Spec.Containers {
				got += fmt.Sprint(c.Image, " ", c.TTY, " ")
			}
			if got != step[1] || *deployment.Spec.Replicas != 0 {
				return fmt.Errorf("the containers are %s", got)
			}
			return server.Client.Get(t.Context(), key, &corev1.Service{})
		})
	}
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

// deploy applies what "make deploy" would. It plays cert-manager and the kubelet: it runs
// the project's manager on loopback, under its service account, in the place of its Service.
func deploy(t *testing.T, m scratch.Module) {
	kubectl := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), "kustomize", "config/default")
	kubectl.Dir, kubectl.Stderr = m.Dir, t.Output()
	output, err := kubectl.Output()
	must(t, err)
	docs, err := manifest.Read("kustomize", output)
	must(t, err)
	named := map[string][]string{} // namespace/name, by kind
	for _, doc := range docs {
		obj := &unstructured.Unstructured{}
		must(t, obj.UnmarshalJSON(doc.JSON))
		if len(doc.JSON) > apivalidation.TotalAnnotationSizeLimitB {
			t.Errorf("%s is too large for kubectl apply", obj.GetName())
		}
		named[obj.GetKind()] = append(named[obj.GetKind()], obj.GetNamespace()+"/"+obj.GetName())
		if !slices.Contains([]string{"Certificate", "Issuer", "CustomResourceDefinition", "MutatingWebhookConfiguration"}, obj.GetKind()) {
			must(t, server.Client.Create(t.Context(), obj))
		}
	}
	for _, obj := range testserver.Objects(t, "", output) {
		services := serviceReference.FindAllStringSubmatch(jsontree.Text(obj.Object), -1)
		for _, s := range services {
			certificate := obj.GetAnnotations()["cert-manager.io/inject-ca-from"]
			if !slices.Contains(named["Service"], s[2]+"/"+s[1]) || !slices.Contains(named["Certificate"], certificate) {
				t.Errorf("%s has %s and the certificate %q, but there are %v", obj.GetName(), s[0], certificate, named)
			}
		}
	}
	account := "system:serviceaccount:" + strings.Replace(named["ServiceAccount"][0], "/", ":", 1)

	m.Write("cmd/main.go", strings.Replace(m.Read("cmd/main.go"), "webhook.Options{", `webhook.Options{Host: "127.0.0.1",`, 1))
	m.Run("go", "build", "-o", "bin/manager", "./cmd")
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	m.Write("bin/tls.crt", string(certificate))
	m.Write("bin/tls.key", string(key))
	m.Write("bin/kubeconfig", strings.Replace(server.Kubeconfig(t), "  user:\n", "  user:\n    as: "+account+"\n", 1))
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
	webhook := testserver.Webhook{URL: "https://" + address.String(), CABundle: certificate}
	server.Deploy(t, webhook, output)
	must(t, manager.Start())
	testserver.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address.String())
		if err == nil {
			conn.Close()
		}
		return err
	})
}
