package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

var writeSeeds = flag.Uint64("write-seeds", 3, "how many sequences TestWritesAgreeWithWhatWasDeclared sends")

// A teamField is a scalar of the spec, or of a member.
type teamField struct{ member, name string }

// teamScalars has the versions that have each scalar, and its values.
var teamScalars = map[string]struct {
	ofMember bool
	versions string
	values   []any
}{
	"size":     {false, "v1 v2", []any{int64(0), int64(1)}},
	"replicas": {false, "v2", []any{int64(0), int64(1)}},
	"legacy":   {false, "v1", []any{"a", "b"}},
	"shell":    {true, "v1 v2", []any{"", "sh"}},
	"role":     {true, "v2", []any{"", "admin"}},
	"note":     {true, "v1", []any{"", "a"}},
}

// declared is a Team as one flat table, with no versions and no stash.
type declared struct {
	members []string
	values  map[teamField]any
	owners  map[teamField][]string
}

func (d *declared) fieldsOf(version string) (fields []teamField) {
	for _, member := range append([]string{""}, d.members...) {
		for _, name := range slices.Sorted(maps.Keys(teamScalars)) {
			if s := teamScalars[name]; s.ofMember == (member != "") && strings.Contains(s.versions, version) {
				fields = append(fields, teamField{member, name})
			}
		}
	}
	return fields
}

// spec always has a member called root, since server-side apply makes null of an emptied list.
func (d *declared) spec(version string, values map[teamField]any) map[string]any {
	parents, members := map[string]map[string]any{"": {}}, []any{}
	for _, member := range d.members {
		parents[member] = map[string]any{"name": member}
		members = append(members, parents[member])
	}
	for _, f := range d.fieldsOf(version) {
		if value, ok := values[f]; ok {
			parents[f.member][f.name] = value
		}
	}
	parents[""]["members"] = members
	return parents[""]
}

func (d *declared) set(f teamField, value any, manager string) {
	if d.values[f] != value {
		d.values[f], d.owners[f] = value, []string{manager}
	}
}

func (d *declared) unset(f teamField) { delete(d.values, f); delete(d.owners, f) }

// edit changes what a client of that version sees.
func (d *declared) edit(r *rand.Rand, version string) {
	member := []string{"ann", "bob"}[r.IntN(2)]
	if i := slices.Index(d.members, member); i < 0 {
		d.members = append(d.members, member)
	} else if r.IntN(2) == 0 {
		d.members = slices.Delete(d.members, i, i+1)
		for name := range teamScalars {
			d.unset(teamField{member, name})
		}
	}
	for _, f := range d.fieldsOf(version) {
		if pick := r.IntN(8); pick < 2 {
			d.set(f, teamScalars[f.name].values[pick], "updater")
		} else if pick == 2 {
			d.unset(f)
		}
	}
}

// apply returns what the version's manager applies. What it no longer applies goes, unless another declared it.
func (d *declared) apply(r *rand.Rand, version string) map[teamField]any {
	applied := map[teamField]any{}
	for _, f := range d.fieldsOf(version) {
		others := slices.DeleteFunc(slices.Clone(d.owners[f]), func(owner string) bool { return owner == version })
		if pick := r.IntN(4); pick < 2 {
			applied[f], d.owners[f] = teamScalars[f.name].values[pick], append(others, version)
			d.set(f, applied[f], version)
		} else if d.owners[f] = others; len(others) == 0 {
			d.unset(f)
		}
	}
	return applied
}

func TestWritesAgreeWithWhatWasDeclared(t *testing.T) {
	withEachStorage(t, func(t *testing.T, all teams) {
		for seed := range *writeSeeds {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { sendRandomWrites(t, all.one(t), rand.New(rand.NewPCG(seed, 0))) })
		}
	})
}

func sendRandomWrites(t *testing.T, x team, r *rand.Rand) {
	var d *declared
	var story []string
	for range 50 {
		version := []string{"v1", "v2"}[r.IntN(2)]
		verb := []string{"update", "patch", "replace", "apply"}[r.IntN(4)]
		if d == nil || r.IntN(25) == 0 {
			must(t, client.IgnoreNotFound(x.user.Delete(t.Context(), x.object(version, ""))))
			verb, d = "create", &declared{[]string{"root"}, map[teamField]any{}, map[teamField][]string{}}
		}
		obj, before := x.object(version, ""), &unstructured.Unstructured{}
		if verb != "create" {
			before = x.get(version)
		}
		if verb == "update" || verb == "patch" {
			obj = before.DeepCopy()
		}
		if verb == "apply" {
			obj.Object["spec"] = d.spec(version, d.apply(r, version))
		} else {
			d.edit(r, version)
			obj.Object["spec"] = d.spec(version, d.values)
		}
		story = append(story, fmt.Sprintf("%s in %s: %s", verb, version, jsontree.Text(obj.Object["spec"])))
		switch verb {
		case "create":
			must(t, x.user.Create(t.Context(), obj))
			must(t, x.setStatus("v2", `{approved: false}`))
		case "patch":
			must(t, x.user.Patch(t.Context(), obj, client.MergeFrom(before)))
		case "apply":
			must(t, x.user.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj),
				client.FieldOwner(version), client.ForceOwnership))
		default:
			obj.SetResourceVersion(before.GetResourceVersion())
			must(t, x.user.Update(t.Context(), obj))
		}
		x.want("v1", jsontree.Text(d.spec("v1", d.values)), `null`)
		x.want("v2", jsontree.Text(d.spec("v2", d.values)), `{approved: false}`)
		if t.Failed() {
			t.Fatalf("after\n%s", strings.Join(story[max(0, len(story)-6):], "\n"))
		}
	}
}
