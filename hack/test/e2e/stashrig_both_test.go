package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nilsafe/nilsafe/apis/operator"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/hack/test/fixtures"
	teamv1 "github.com/nilsafe/nilsafe/hack/test/fixtures/team/v1"
	teamv2 "github.com/nilsafe/nilsafe/hack/test/fixtures/team/v2"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/stash"
)

// teams is the kind Team, set up as the manual says.
type teams struct {
	storage string
	user    client.Client // has no rights on the status
	name    string        // of that user
	down    *atomic.Bool  // makes the webhooks fail
}

// userWith returns the config of a new user who has these verbs on teams.
func userWith(t *testing.T, verbs ...string) *rest.Config {
	name := metav1.ObjectMeta{Name: "user-" + rand.String(8)}
	must(t, server.Client.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{teamv2.GroupVersion.Group}, Resources: []string{"teams"}, Verbs: verbs},
	}}))
	must(t, server.Client.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects: []rbacv1.Subject{{Kind: "User", Name: name.Name}},
	}))
	cfg := rest.CopyConfig(server.Config)
	cfg.Impersonate.UserName = name.Name
	return cfg
}

func withEachStorage(t *testing.T, run func(*testing.T, teams)) {
	server.RequireReal(t)
	for _, storage := range []string{"v1", "v2"} {
		t.Run("stored as "+storage, func(t *testing.T) {
			scheme := server.NewClient(t, teamv1.AddToScheme, teamv2.AddToScheme).Scheme()
			mgr, err := manager.New(userWith(t, "create", "update"), server.ManagerOptions(scheme))
			must(t, err)
			must(t, operator.ServeConversion(mgr, &teamv2.Team{}))
			cfg := userWith(t, "*")
			all := teams{storage: storage, name: cfg.Impersonate.UserName, down: &atomic.Bool{}}
			webhook := testserver.ServeWebhook(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if all.down.Load() {
					http.Error(w, "down", http.StatusServiceUnavailable)
				} else {
					mgr.GetWebhookServer().WebhookMux().ServeHTTP(w, r)
				}
			}))
			server.Deploy(t, webhook, crdsIn(t, fixtures.CRDs, "crds/team*"), storedAs(storage))
			all.user, err = client.New(cfg, client.Options{Scheme: scheme})
			must(t, err)
			x := all.one(t)
			testserver.Eventually(t, func() error {
				probe := x.object("v1", `{}`)
				plant(probe, "v2", "spec/replicas", "11")
				if err := all.user.Create(t.Context(), probe, client.DryRunAll); !apierrors.IsInvalid(err) {
					return errors.Join(errors.New("the stash is not protected"), err)
				}
				return nil
			})
			run(t, all)
		})
	}
}

// team is one object, seen through either version.
type team struct {
	teams
	t   *testing.T
	key client.ObjectKey
}

func (all teams) one(t *testing.T) team {
	return team{all, t, client.ObjectKey{Namespace: server.Namespace(t), Name: "a"}}
}

func (x team) object(version, spec string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "team.example.com/" + version, "kind": "Team"}}
	obj.SetNamespace(x.key.Namespace)
	obj.SetName(x.key.Name)
	if spec != "" {
		obj.Object["spec"] = parseYAML(x.t, spec)
	}
	return obj
}

func (x team) get(version string) *unstructured.Unstructured {
	x.t.Helper()
	return reread(x.t, "team.example.com/"+version, "Team", x.key)
}

func (x team) create(version, spec string) {
	x.t.Helper()
	must(x.t, x.user.Create(x.t.Context(), x.object(version, spec)))
}

// update reads the object, replaces its spec and writes it.
func (x team) update(version, spec string, edits ...func(*unstructured.Unstructured)) error {
	obj := x.get(version)
	obj.Object["spec"] = parseYAML(x.t, spec)
	for _, edit := range edits {
		edit(obj)
	}
	return x.user.Update(x.t.Context(), obj)
}

func (x team) setStatus(version, status string) error {
	return server.Client.Status().Patch(x.t.Context(), x.object(version, ""),
		mergePatch(jsontree.Text(map[string]any{"status": parseYAML(x.t, status)})))
}

func (x team) want(version, spec, status string) {
	x.t.Helper()
	obj := x.get(version)
	wantTree(x.t, obj.Object["spec"], spec)
	wantTree(x.t, obj.Object["status"], status)
}

func (x team) wantRefused(err error, text string) {
	x.t.Helper()
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), text) {
		x.t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

// kubectl runs as the user, with obj as its input.
func (x team) kubectl(obj *unstructured.Unstructured, args ...string) error {
	dir := x.t.TempDir()
	config := filepath.Join(dir, "config")
	must(x.t, os.WriteFile(config, []byte(server.Kubeconfig(x.t)), 0o600))
	cmd := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"),
		append(args, "--kubeconfig", config, "--cache-dir", dir, "--as", x.name, "--validate=false", "-f", "-")...)
	cmd.Stdin = strings.NewReader(jsontree.Text(obj.Object))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %.500s", err, out)
	}
	return nil
}

// plant writes a stash entry as a client could.
func plant(obj *unstructured.Unstructured, version, path, value string) {
	annotations := obj.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[stash.Key(version, path)] = stash.Join(path, "- "+value)
	obj.SetAnnotations(annotations)
}

func planting(version, path, value string) func(*unstructured.Unstructured) {
	return func(obj *unstructured.Unstructured) { plant(obj, version, path, value) }
}

func withoutAnnotations(obj *unstructured.Unstructured) { obj.SetAnnotations(nil) }
