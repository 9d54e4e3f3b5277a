package listitem_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/listitem"
)

func TestMatch(t *testing.T) {
	parse := func(text string) (items []any) {
		if err := yaml.Unmarshal([]byte("["+text+"]"), &items); err != nil {
			t.Fatal(err)
		}
		return items
	}
	// In want, a digit is an old index, + is new and ? is unsure.
	for _, tc := range []struct {
		name, keys, old, now string
		hidden               []string
		want                 string
	}{
		{"names", "", `{name: a, v: 1}, {name: b, v: 2}`, `{name: c}, {name: b, v: 1}, {name: a}`, nil, "+10"},
		{"another name", "", `{name: ann, u: 1, v: 1, w: 1}`, `{name: bob, u: 1, v: 1, w: 1}`, nil, "+"},
		{"keys beat names", "p", `{name: a, p: 1}, {name: b, p: 2}`, `{name: a, p: 2}, {name: b, p: 3}`, nil, "1+"},
		{"two keys", "p q", `{p: 1, q: a}, {p: 1, q: b}`, `{p: 1, q: b, v: 1}, {p: 1, q: c}`, nil, "1+"},
		{"half a key", "p q", `{p: 1, q: a}`, `{p: 1}, {p: 2}`, nil, "?+"},
		{"conditions", "", `{type: A, status: "True"}`, `{type: B, status: "True"}, {type: A}`, nil, "+0"},
		{"a name repeats", "", `{name: a, v: 1}, {name: a, v: 2}`, `{name: a, v: 3}, {name: b}`, nil, "?+"},
		{"moved, added", "", `{v: 1}, {v: 2}`, `{v: 2}, {v: 3}, {v: 1}`, nil, "1+0"},
		{"removed", "", `{v: 1}, {v: 2}`, `{v: 2}`, nil, "1"},
		{"in place", "", `{v: 1}, {u: 1, v: 1, w: 1}`, `{v: 1}, {u: 1, v: 1, w: 2}`, nil, "01"},
		{"half stays", "", `{u: 1, v: 1}`, `{u: 2, v: 1}`, nil, "?"},
		{"zeros are no likeness", "", `{u: 1, v: 0, w: ""}`, `{u: 2, v: 0, w: ""}`, nil, "?"},
		{"edited, added", "", `{u: 1, v: 1, w: 1}`, `{u: 1, v: 1, w: 2}, {v: 5}`, nil, "??"},
		{"edited, moved", "", `{u: 1, v: 1, w: 1}, {v: 5}`, `{v: 5}, {u: 1, v: 1, w: 2}`, nil, "1?"},
		{"two edited", "", `{u: 1, v: 1}, {u: 2, v: 2}`, `{u: 1, v: 1, w: 1}, {u: 2, v: 2, w: 1}`, nil, "??"},
		{"nothing to lose", "", `{v: 1}, {v: 2}`, `{v: 1}, {v: 3}`, []string{"x", ""}, "0+"},
		{"a twin goes", "", `{v: 1}, {v: 1}`, `{v: 1}`, []string{"x", ""}, "?"},
		{"a true twin goes", "", `{v: 1}, {v: 1}`, `{v: 1}`, []string{"x", "x"}, "0"},
		{"a twin comes", "", `{v: 2}, {v: 1}`, `{v: 1}, {v: 1}, {v: 2}`, nil, "+10"},
		{"a twin is edited", "", `{v: 1}, {v: 1}`, `{v: 1, w: 1}, {v: 1}`, nil, "01"},
		{"scalars", "", `a, b`, `b, c`, []string{"", ""}, "1+"},
	} {
		got := ""
		for _, origin := range listitem.Match(parse(tc.old), parse(tc.now), strings.Fields(tc.keys), tc.hidden) {
			got += string("?+0123"[origin-listitem.Unsure])
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

// Items are shuffled, dropped, added and edited. None is taken for another, and none
// that stayed is called new. With a key, none is in doubt.
func TestRandomEdits(t *testing.T) {
	for seed := range uint64(4000) {
		r := rand.New(rand.NewPCG(seed, 0))
		identity := []string{"name", "host"}[seed%2]
		item := func(id int) any { return map[string]any{identity: int64(1 + id), "weight": r.Int64N(3)} }
		var old, now []any
		size := 1 + r.IntN(5)
		for id := range size {
			old = append(old, item(id))
		}
		ids := r.Perm(size + 1)[r.IntN(size):]
		if r.IntN(2) == 0 {
			slices.Sort(ids)
		}
		for _, id := range ids {
			now = append(now, item(id))
		}
		for i, got := range listitem.Match(old, now, nil, nil) {
			want := ids[i]
			if want == size {
				want = listitem.New
			}
			if got != want && (got != listitem.Unsure || identity == "name") {
				t.Fatalf("seed %d: %v became %v: item %d is %d, want %d", seed, old, now, i, got, want)
			}
		}
	}
}
