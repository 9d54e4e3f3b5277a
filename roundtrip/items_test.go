package roundtrip_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/roundtrip"
)

// The hub has a list of users, of which the old version knows only IDs and quotas.
type (
	user struct {
		ID    *string `json:"id,omitempty"`
		Quota *int64  `json:"quota,omitempty"`
		Admin *bool   `json:"admin,omitempty"`
	}
	userList = omitZero[[]user]
	oldUser  struct {
		ID    *string `json:"id,omitempty"`
		Quota *int64  `json:"quota,omitempty"`
	}
	oldUserList = omitZero[[]oldUser]
	quotaMap    = omitZero[map[string]int64]
)

const keyedByID = "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], "

func usersSchema(listType, more string) string {
	return field("{type: array, " + listType + "items: {type: object, required: [id, quota], properties: {id: {type: string}, quota: {type: integer}" + more + "}}}")
}

// A matcher returns which of the saved users the i-th of the converted ones is, or -1.
type matcher func(saved, now []user, i int) int

func matchByID(saved, now []user, i int) int {
	return slices.IndexFunc(saved, func(u user) bool { return ptr.Equal(u.ID, now[i].ID) })
}

// matchByContent finds the n-th of the users that look the same.
func matchByContent(saved, now []user, i int) int {
	differs := func(u user) bool { return !ptr.Equal(u.ID, now[i].ID) || !ptr.Equal(u.Quota, now[i].Quota) }
	earlier := len(slices.DeleteFunc(slices.Clone(now[:i]), differs))
	for j, u := range saved {
		if !differs(u) {
			if earlier--; earlier < 0 {
				return j
			}
		}
	}
	return -1
}

func restoreAdmins(match matcher) func(saved, out *userList) {
	return func(saved, out *userList) {
		for i := range out.F {
			if j := match(saved.F, out.F, i); j >= 0 {
				out.F[i].Admin = saved.F[j].Admin
			}
		}
	}
}

func recode[In, Out any](in *In, out *Out) {
	data, _ := json.Marshal(in)
	_ = json.Unmarshal(data, out)
}

// editFindings returns what the edit stage found, since the other stages are not the subject here.
func editFindings(t *testing.T, s *runtime.Scheme, opts ...roundtrip.Option) (found []string) {
	t.Helper()
	findings, err := roundtrip.Check(s, opts...)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		if f.Stage == "edit" {
			found = append(found, string(f.Fault)+" "+f.Path)
		}
	}
	return found
}

func TestStashedValuesOfListItems(t *testing.T) {
	const admin = ", admin: " + boolean
	for _, tc := range []struct {
		name, listType string
		match          matcher
		want           []string
	}{
		{"by key", keyedByID, matchByID, nil},
		{"the key is ignored", keyedByID, matchByContent, is("Dropped spec.f[*].admin")},
		{"twins are mixed up", "", matchByContent, is("Changed spec.f[*].admin")},
	} {
		m := mapping[oldUserList, userList]{up: recode[oldUserList, userList], down: recode[userList, oldUserList], restore: restoreAdmins(tc.match)}
		if got := editFindings(t, m.scheme(), crd(usersSchema(tc.listType, ""), usersSchema(tc.listType, admin))); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAMapThatBecameAList(t *testing.T) {
	m := mapping[quotaMap, userList]{
		up: func(in *quotaMap, out *userList) {
			for _, id := range slices.Sorted(maps.Keys(in.F)) {
				out.F = append(out.F, user{ID: &id, Quota: ptr.To(in.F[id])})
			}
		},
		down: func(in *userList, out *quotaMap) {
			out.F = map[string]int64{}
			for _, u := range in.F {
				out.F[ptr.Deref(u.ID, "")] = ptr.Deref(u.Quota, 0)
			}
		},
	}
	crds := crd(field("{type: object, additionalProperties: "+integer+"}"), usersSchema(keyedByID, ", admin: "+boolean))
	m.restore = restoreAdmins(matchByID)
	if got := editFindings(t, m.scheme(), crds); got != nil {
		t.Errorf("by key: got %q", got)
	}
	// This takes a user's place among the sorted IDs for its place in the saved list.
	m.restore = restoreAdmins(func(saved, now []user, i int) int {
		return matchByID(slices.SortedFunc(slices.Values(saved), func(a, b user) int { return strings.Compare(ptr.Deref(a.ID, ""), ptr.Deref(b.ID, "")) }), now, i)
	})
	if got := editFindings(t, m.scheme(), crds); !slices.Contains(got, "Changed spec.f[*].admin") {
		t.Errorf("by sorted position: got %q", got)
	}
}

func TestHiddenItemsLostOnAnEdit(t *testing.T) {
	visible := func(in *userList) (out oldUserList) {
		recode(&userList{slices.DeleteFunc(slices.Clone(in.F), func(u user) bool { return u.Admin != nil && !*u.Admin })}, &out)
		return out
	}
	m := mapping[oldUserList, userList]{
		up:   recode[oldUserList, userList],
		down: func(in *userList, out *oldUserList) { *out = visible(in) },
		restore: func(saved, out *userList) {
			if restoreAdmins(matchByID)(saved, out); reflect.DeepEqual(visible(saved), visible(out)) {
				*out = *saved
			}
		},
	}
	got := editFindings(t, m.scheme(), crd(usersSchema(keyedByID, ""), usersSchema(keyedByID, ", admin: "+boolean)))
	if !slices.Contains(got, "Dropped spec.f[*]") {
		t.Errorf("got %q", got)
	}
}
