package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/examples/nebula"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/fakenebula"
	"github.com/nilsafe/nilsafe/internal/shared"
)

type nebulaPod struct {
	*fakenebula.Daemon
	url  string
	down atomic.Bool
}

func startNebulaPod(t *testing.T, file []byte) *nebulaPod {
	pod := &nebulaPod{Daemon: fakenebula.Start(string(file))}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pod.down.Load() {
			panic(http.ErrAbortHandler)
		}
		pod.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	pod.url = s.URL
	return pod
}

// templateHash returns the annotations whose change would restart the pods.
func templateHash(t *testing.T, key client.ObjectKey) string {
	t.Helper()
	var set appsv1.StatefulSet
	testserver.Eventually(t, func() error { return server.Client.Get(t.Context(), key, &set) })
	return fmt.Sprint(set.Spec.Template.Annotations)
}

func TestNebulaFlagsTakeEffect(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, shared.Read(t, "nebula/crd-nebulaclusters.yaml"))
	ctx, c, namespace := t.Context(), server.Client, server.Namespace(t)
	graphd, storaged := shared.Read(t, "nebula/nebula-graphd.conf"), shared.Read(t, "nebula/nebula-storaged.conf")
	pods := map[string][]*nebulaPod{"graphd": {startNebulaPod(t, graphd)}}
	for range 4 {
		pods["storaged"] = append(pods["storaged"], startNebulaPod(t, storaged))
	}
	server.RunManager(t, c, (&nebula.Reconciler{
		Client: c, Period: 100 * time.Millisecond,
		URL: func(_ client.ObjectKey, component string, i int) string { return pods[component][i].url },
		Components: []nebula.Component{
			{Name: "graphd", Base: graphd, Live: map[string]string{"accept_partial_success": "false"}},
			{Name: "storaged", Base: storaged, Live: map[string]string{"wal_ttl": "14400"}},
		},
	}).Setup)

	cluster := testserver.Objects(t, namespace, shared.Read(t, "nebula/nebulacluster.yaml"))[0]
	storage := client.ObjectKey{Namespace: namespace, Name: "nebula-storaged"}
	change := func(spec string) { must(t, c.Patch(ctx, cluster, mergePatch(`{"spec":{"storaged":`+spec+`}}`))) }
	// expect waits for the flags of all daemons and for a part of the condition.
	expect := func(flags, condition string) {
		t.Helper()
		testserver.Eventually(t, func() error {
			got := pods["graphd"][0].Flag("accept_partial_success")
			for _, pod := range pods["storaged"] {
				got += " " + pod.Flag("wal_ttl")
			}
			must(t, c.Get(ctx, client.ObjectKeyFromObject(cluster), cluster))
			conditions, _, _ := unstructured.NestedSlice(cluster.Object, "status", "conditions")
			if got != flags || !strings.Contains(fmt.Sprint(conditions), condition) {
				return fmt.Errorf("got %s and %v; want %s and %s", got, conditions, flags, condition)
			}
			return nil
		})
	}

	t.Log("at creation")
	must(t, unstructured.SetNestedField(cluster.Object, "true", "spec", "graphd", "config", "accept_partial_success"))
	must(t, unstructured.SetNestedField(cluster.Object, "300", "spec", "storaged", "config", "wal_ttl"))
	must(t, c.Create(ctx, cluster))
	expect("true 300 300 300 14400", "reason:Synced")
	hash := templateHash(t, storage)

	t.Log("changed while a replica is down")
	pods["storaged"][0].down.Store(true)
	change(`{"config":{"wal_ttl":"600"}}`)
	expect("true 300 600 600 14400", pods["storaged"][0].url+": wal_ttl: read")
	pods["storaged"][0].down.Store(false)
	expect("true 600 600 600 14400", "reason:Synced")

	t.Log("on new and restarted replicas")
	var configMap corev1.ConfigMap
	must(t, c.Get(ctx, storage, &configMap))
	if got := fakenebula.Start(configMap.Data["nebula-storaged.conf"]).Flag("wal_ttl"); got != "600" {
		t.Errorf("a daemon starts with %s", got)
	}
	pods["storaged"][1].Restart(string(storaged)) // with a stale file
	change(`{"replicas":4}`)
	expect("true 600 600 600 600", "reason:Synced")

	t.Log("refused, then removed")
	change(`{"config":{"wal_ttl":"soon"}}`)
	expect("true 600 600 600 600", "reason:Rejected")
	change(`{"config":{"wal_ttl":"1\n--v=4"}}`)
	expect("true 600 600 600 600", "reason:Invalid")
	change(`{"config":{"wal_ttl":null}}`)
	expect("true 14400 14400 14400 14400", "reason:Synced")

	t.Log("only a start-up flag restarts the pods")
	if templateHash(t, storage) != hash {
		t.Error("a live flag changed the pod template")
	}
	change(`{"config":{"num_io_threads":"8","wal_ttl":"1"}}`)
	expect("true 1 1 1 1", "reason:Synced")
	if templateHash(t, storage) == hash {
		t.Error("a start-up flag left the pod template as it was")
	}
}
