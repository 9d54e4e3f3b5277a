package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var stashStories = map[string]func(t *testing.T, x team){
	"the stash sets no illegal or immutable value": func(_ *testing.T, x team) {
		x.create("v2", `{size: 1, replicas: 1, region: eu}`)
		x.wantRefused(x.update("v1", `{size: 2}`, planting("v2", "spec/replicas", "999")), "spec.replicas")
		x.wantRefused(x.update("v1", `{size: 2}`, planting("v2", "spec/region", `"us"`)), "spec.region")
		x.wantRefused(x.update("v2", `{size: 2, region: eu}`, planting("v1", "spec/legacy", `"c"`)), "spec.legacy")
		x.want("v2", `{size: 1, replicas: 1, region: eu}`, `null`)
	},
	"the stash sets no status": func(t *testing.T, x team) {
		x.create("v2", `{size: 1}`)
		must(t, x.setStatus("v2", `{approved: false}`))
		must(t, x.update("v1", `{size: 2}`, planting("v2", "status/approved", "true"), planting("v2", "status/report", `"a"`)))
		x.wantRefused(x.update("v1", `{size: 3}`, planting("v2", "%73tatus/report", `"a"`)), "the status")
		x.want("v2", `{size: 2}`, `{approved: false}`)
	},
	"entries of the object's own version, or of none, are dropped": func(t *testing.T, x team) {
		x.create("v2", `{size: 1}`)
		must(t, x.update("v2", `{size: 2}`, planting("v2", "spec/replicas", "999"), planting("v3", "spec/a", "1")))
		x.want("v2", `{size: 2}`, `null`)
		wantTree(t, x.get("v1").GetAnnotations(), `null`)
	},
	"a legal value passes only if the generation rises": func(t *testing.T, x team) {
		x.create("v2", `{size: 1, replicas: 1}`)
		x.wantRefused(x.update("v1", `{size: 1}`, planting("v2", "spec/replicas", "2")), "spec.replicas in v2")
		must(t, x.update("v1", `{size: 9007199254740993}`, planting("v2", "spec/replicas", "2")))
		x.want("v2", `{size: 9007199254740993, replicas: 2}`, `null`)
		wantTree(t, x.get("v2").GetGeneration(), `2`)
	},
	"kubectl replace keeps the stash": func(t *testing.T, x team) {
		x.create("v2", `{size: 1, replicas: 0, members: [{name: ann, role: admin}]}`)
		const status = `{approved: true, online: [{name: ann, trusted: false}]}`
		must(t, x.setStatus("v2", status))
		must(t, x.kubectl(x.object("v1", `{size: 9007199254740993, legacy: a, members: [{name: ann}]}`), "replace"))
		x.want("v2", `{size: 9007199254740993, replicas: 0, members: [{name: ann, role: admin}]}`, status)
		must(t, x.kubectl(x.object("v2", `{size: 3}`), "replace"))
		x.want("v1", `{size: 3, legacy: a}`, `{online: [{name: ann}]}`)
	},
	"and its owners": func(t *testing.T, x team) {
		must(t, apply(t, x.object("v2", `{replicas: 1, motto: a, members: [{name: ann, role: admin}]}`), "new"))
		must(t, x.update("v1", `{size: 1, members: [{name: ann}]}`, withoutAnnotations))
		must(t, apply(t, x.object("v2", `{motto: a, members: [{name: ann}]}`), "new"))
		x.want("v2", `{size: 1, motto: a, members: [{name: ann}]}`, `null`)
	},
	"both kinds of kubectl apply": func(t *testing.T, x team) {
		must(t, x.kubectl(x.object("v2", `{replicas: 0}`), "apply", "--server-side", "--field-manager=new"))
		must(t, x.kubectl(x.object("v1", `{size: 1, legacy: a}`), "apply"))
		must(t, x.kubectl(x.object("v1", `{size: 0}`), "apply"))
		must(t, x.kubectl(x.object("v1", `{size: 0, legacy: b}`), "apply", "--server-side", "--field-manager=old"))
		x.want("v2", `{size: 0, replicas: 0}`, `null`)
		x.want("v1", `{size: 0, legacy: b}`, `null`)
	},
	"a backup is restored without its status": func(t *testing.T, x team) {
		const spec = `{replicas: 0, region: eu, members: [{name: ann, role: admin}]}`
		x.create("v2", spec)
		must(t, x.update("v1", `{legacy: a, members: [{name: ann}]}`))
		for _, version := range []string{"v1", "v2"} {
			for _, verb := range [][]string{{"create"}, {"apply"}, {"apply", "--server-side"}} {
				must(t, x.setStatus("v2", `{approved: true, online: [{name: ann, trusted: true}]}`))
				backup := x.get(version)
				must(t, x.user.Delete(t.Context(), backup.DeepCopy()))
				for _, field := range []string{"resourceVersion", "uid", "managedFields"} {
					unstructured.RemoveNestedField(backup.Object, "metadata", field)
				}
				must(t, x.kubectl(backup, verb...))
				x.want("v2", spec, `null`)
				x.want("v1", `{legacy: a, members: [{name: ann}]}`, `null`)
			}
		}
	},
	"a forged backup is refused": func(t *testing.T, x team) {
		for path, value := range map[string]string{"spec/replicas": "999", "spec/region": `"moon"`} {
			backup := x.object("v1", `{size: 1}`)
			plant(backup, "v2", path, value)
			x.wantRefused(x.user.Create(t.Context(), backup), strings.ReplaceAll(path, "/", "."))
		}
	},
	"what was deleted stays deleted": func(t *testing.T, x team) {
		x.create("v2", `{members: [{name: ann, role: admin}, {name: bob, role: guest}], budget: {hard: 1}}`)
		must(t, x.update("v1", `{members: [{name: bob, note: a}]}`))
		must(t, x.update("v1", `{members: [{name: bob, note: a}, {name: ann}], budget: {}}`))
		x.want("v2", `{members: [{name: bob, role: guest}, {name: ann}], budget: {}}`, `null`)
		must(t, x.update("v2", `{}`))
		must(t, x.update("v2", `{members: [{name: bob}]}`))
		x.want("v1", `{members: [{name: bob}]}`, `null`)
	},
	"in the status too": func(t *testing.T, x team) {
		x.create("v2", `{replicas: 1}`)
		must(t, x.setStatus("v2", `{approved: true, online: [{name: ann, trusted: true}]}`))
		must(t, x.setStatus("v1", `{online: []}`))
		must(t, x.setStatus("v1", `{online: [{name: ann}]}`))
		x.want("v2", `{replicas: 1}`, `{approved: true, online: [{name: ann}]}`)
	},
	"an item without a key is followed, or the write refused": func(t *testing.T, x team) {
		spec := func(ann, bob string) string {
			return fmt.Sprintf(`{members: [{name: ann, grants: [%s]}, {name: bob, grants: [%s]}]}`, ann, bob)
		}
		const get, put = `verb: get, resource: pods, zone: a`, `verb: put, resource: pods, zone: a`
		x.create("v2", spec(`{`+get+`, token: a}, {verb: list}`, `{`+get+`, token: b}`))
		must(t, x.update("v1", spec(`{`+put+`}, {verb: list}`, `{`+get+`}`)))
		x.want("v2", spec(`{`+put+`, token: a}, {verb: list}`, `{`+get+`, token: b}`), `null`)
		x.wantRefused(x.update("v1", spec(`{`+put+`}, {verb: list}`, `{verb: delete}`)), "spec.members[1].grants[0]")
		must(t, x.update("v1", spec(`{verb: list}, {`+put+`}`, ``)))
		must(t, x.update("v1", spec(`{verb: list}, {`+put+`}`, `{`+get+`}`)))
		x.want("v2", spec(`{verb: list}, {`+put+`, token: a}`, `{`+get+`}`), `null`)
	},
	"what another version cannot hold is refused": func(t *testing.T, x team) {
		motto := func(n int) string { return `{motto: ` + strings.Repeat("x", n) + `}` }
		x.wantRefused(x.user.Create(t.Context(), x.object("v2", motto(262_200))), "256 KiB")
		if err := x.kubectl(x.object("v2", motto(132_000)), "apply"); err == nil || !strings.Contains(err.Error(), "256 KiB") {
			t.Errorf("client-side apply gave %v", err)
		}
		must(t, apply(t, x.object("v1", `{size: 1}`), "old"))
		x.wantRefused(x.user.Patch(t.Context(), x.object("v2", ""),
			mergePatch(`{"spec":{"motto":"`+strings.Repeat("x", 262_200)+`"}}`)), "256 KiB")
		x.wantRefused(x.setStatus("v2", `{report: `+strings.Repeat("x", 262_200)+`}`), "256 KiB")
		x.wantRefused(x.update("v2", motto(260_000)), "256 KiB") // no room would be left for a default
		must(t, x.update("v2", `{size: 1, `+motto(250_000)[1:]))
		if !slices.ContainsFunc(x.get("v1").GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Manager == "old" }) {
			t.Error("managedFields has lost a manager")
		}
	},
	"a deletion goes on while the webhook is down": func(t *testing.T, x team) {
		obj := x.object("v2", `{size: 1, replicas: 1}`)
		obj.SetFinalizers([]string{"example.com/a", "example.com/b", "example.com/c"})
		must(t, x.user.Create(t.Context(), obj))
		must(t, x.user.Delete(t.Context(), obj))
		leaving := func(finalizers ...string) func(*unstructured.Unstructured) {
			return func(obj *unstructured.Unstructured) { obj.SetFinalizers(finalizers) }
		}
		x.wantRefused(x.update("v2", `{motto: `+strings.Repeat("x", 262_200)+`}`, leaving("example.com/a")), "256 KiB")
		x.down.Store(true)
		defer x.down.Store(false)
		if err := x.update(x.storage, `{size: 2}`); err == nil {
			t.Error("an edit passed unchecked")
		}
		must(t, x.user.Patch(t.Context(), x.object(x.storage, ""), mergePatch(`{"metadata":{"labels":{"a":"b"}}}`)))
		must(t, x.update(x.storage, `{}`, leaving("example.com/a"))) // as a lossy type would
		must(t, x.update(x.storage, `{size: 3}`, leaving(), withoutAnnotations))
		if err := x.user.Get(t.Context(), x.key, x.object(x.storage, "")); client.IgnoreNotFound(err) != nil || err == nil {
			t.Errorf("the object is not gone: %v", err)
		}
	},
	// The server runs no controllers, so this sends what the namespace controller would.
	"a namespace is emptied": func(t *testing.T, x team) {
		x.create("v2", `{replicas: 1}`)
		x.down.Store(true)
		defer x.down.Store(false)
		must(t, server.Client.DeleteAllOf(t.Context(), x.object(x.storage, ""), client.InNamespace(x.key.Namespace)))
	},
}

func TestTheStashIsProtected(t *testing.T) {
	withEachStorage(t, func(t *testing.T, all teams) {
		for name, story := range stashStories {
			t.Run(name, func(t *testing.T) { story(t, all.one(t)) })
		}
	})
}
