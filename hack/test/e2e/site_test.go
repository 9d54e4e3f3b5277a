package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/hack/examples/site"
	certv1 "github.com/nilsafe/nilsafe/hack/examples/site/imported/certs.example.com/v1"
	sitev1 "github.com/nilsafe/nilsafe/hack/examples/site/v1"
)

func TestImportedTypesAsFieldsAndChildren(t *testing.T) {
	server.InstallCRDs(t, crdsIn(t, site.CRDs, "*/*.yaml"))
	c, namespace := server.NewClient(t, sitev1.AddToScheme, certv1.AddToScheme), server.Namespace(t)
	declare := func(spec string) error {
		text := "{apiVersion: sites.example.com/v1, kind: Site, metadata: {name: a}, spec: " + spec + "}"
		obj := &unstructured.Unstructured{Object: parseYAML(t, text).(map[string]any)}
		obj.SetNamespace(namespace)
		return apply(t, obj, "user")
	}
	for spec, want := range map[string]string{
		`{client: {email: a}}`:                                            "secretName: Required",
		`{client: {secretName: a}}`:                                       "it needs a subject",
		`{client: {secretName: a, email: a, days: 30}}`:                   "renewed before it ends",
		`{client: {secretName: a, email: a, issuer: {name: a, url: b}}}`:  "oneOf",
		`{client: {secretName: a, hosts: [{name: a, challenge: smoke}]}}`: "Unsupported value",
		`{server: {days: 0}}`:                                             "greater than or equal to 1",
		`{server: {days: 2, renewDays: 2}}`:                               "renewed before it ends",
	} {
		if err := declare(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}

	set := children.New(c, "sites", &certv1.Certificate{})
	for _, step := range []struct{ spec, results, server string }{
		{
			`{client: {secretName: c, email: a}, server: {renewDays: 0, email: null, ` +
				`hosts: [{name: a.example.com, wildcard: false}, {name: b, challenge: dns}]}}`,
			"[Created Certificate a-server Created Certificate a-client]",
			`{secretName: a-server, days: 90, renewDays: 0, email: null, ` +
				`hosts: [{name: a.example.com, challenge: http, wildcard: false}, {name: b, challenge: dns}]}`,
		},
		{
			`{server: {days: 60}}`,
			"Deleted Certificate a-client]",
			`{secretName: a-server, days: 60, renewDays: 30, hosts: [{name: a.example.com, challenge: http}]}`,
		},
	} {
		must(t, declare(step.spec))
		owner := &sitev1.Site{}
		must(t, c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "a"}, owner))
		declared, err := site.Children(owner)
		must(t, err)
		results, err := set.Sync(t.Context(), owner, declared...)
		if must(t, err); !strings.HasSuffix(fmt.Sprint(results), step.results) {
			t.Errorf("got %v, want %s", results, step.results)
		}
		key := client.ObjectKey{Namespace: namespace, Name: "a-server"}
		wantTree(t, reread(t, "certs.example.com/v1", "Certificate", key).Object["spec"], step.server)
	}
}

func TestCreateOrUpdateMissesAnEmptyListThatSyncStores(t *testing.T) {
	server.InstallCRDs(t, crdsIn(t, site.CRDs, "*/*.yaml"))
	c, namespace := server.NewClient(t, sitev1.AddToScheme, certv1.AddToScheme), server.Namespace(t)
	owner, cert := &sitev1.Site{}, &certv1.Certificate{}
	owner.Namespace, owner.Name, cert.Name = namespace, "a", "a"
	must(t, c.Create(t.Context(), owner))
	cert.EnsureSpec().SetSecretName("a")
	cert.Spec.SetEmail("a")
	set := children.New(c, "sites", cert)
	results, err := set.Sync(t.Context(), owner, cert)
	must(t, err)

	live := results[0].Object.(*certv1.Certificate)
	done, err := controllerutil.CreateOrUpdate(t.Context(), c, live, func() error { live.Spec.SetHosts(nil); return nil })
	if must(t, err); done != controllerutil.OperationResultNone {
		t.Errorf("the object was %s, so the manual is wrong about CreateOrUpdate", done)
	}
	cert.Spec.SetHosts(nil)
	results, err = set.Sync(t.Context(), owner, cert)
	if must(t, err); fmt.Sprint(results) != "[Updated Certificate a [spec.hosts]]" {
		t.Errorf("got %v", results)
	}
}
