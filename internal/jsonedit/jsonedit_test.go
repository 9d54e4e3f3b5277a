package jsonedit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// entry lacks x, which tells in these tests whose unknown fields an item has.
type entry struct {
	Host   string `json:"host,omitempty"`
	Name   string `json:"name,omitempty"`
	Type   string `json:"type,omitempty"`
	Status string `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"`
	Port   int    `json:"port,omitempty"`
	Weight int    `json:"weight,omitempty"`
}

type document struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Plain             []entry `json:"plain,omitempty"`
	Tagged            []entry `json:"tagged,omitempty" patchMergeKey:"port"`
}

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// bothWays makes an edit through Rewrite and through Replay, and returns the x of
// each item of the result, with - for none. It returns ? if both refuse.
func bothWays(t *testing.T, stored []byte, edit func(*document)) string {
	t.Helper()
	var before, after document
	if json.Unmarshal(stored, &before) != nil || json.Unmarshal(stored, &after) != nil {
		t.Fatalf("%s does not decode", stored)
	}
	edit(&after)
	rewritten, errRewrite := jsonedit.Rewrite(stored, reflect.ValueOf(before), reflect.ValueOf(after))
	sent, _ := json.Marshal(after)
	replayed, err := jsonedit.Replay(stored, sent, reflect.TypeFor[document]())
	if unsure := new(jsonedit.UnsureError); errors.As(err, &unsure) && errors.As(errRewrite, &unsure) {
		return "?"
	} else if err != nil || errRewrite != nil {
		t.Fatal(err, errRewrite)
	}
	var results [2]string
	for i, out := range [][]byte{rewritten, replayed} {
		var known document
		var unknown struct{ Plain, Tagged []struct{ X string } }
		if json.Unmarshal(out, &known) != nil || json.Unmarshal(out, &unknown) != nil || jsontree.Text(known) != jsontree.Text(after) {
			t.Fatalf("got %s, want the values of %s", out, sent)
		}
		for _, item := range append(unknown.Plain, unknown.Tagged...) {
			results[i] += (item.X + "-")[:1]
		}
	}
	if results[0] != results[1] {
		t.Errorf("Rewrite gives %s, but Replay %s", rewritten, replayed)
	}
	return results[0]
}

func TestItemsKeepTheirOwnUnknownFields(t *testing.T) {
	const keyedByPortAndType = `apiVersion: a/v1, metadata: {managedFields: [
		{apiVersion: a/v1, fieldsV1: {"f:plain": {'k:{"port":1,"type":"tcp"}': {}}}},
		{apiVersion: a/v2, fieldsV1: {"f:plain": {'k:{"weight":1}': {}}}}]}, `
	for _, tc := range []struct{ name, stored, edited, want string }{
		{"conditions swap their states",
			`plain: [{type: A, status: "True", reason: OK, x: a}, {type: B, status: "False", reason: Bad, x: b}]`,
			`[{type: A, status: "False", reason: Bad}, {type: B, status: "True", reason: OK}]`, "ab"},
		{"and their places",
			`plain: [{type: A, status: "True", reason: OK, x: a}, {type: B, status: "False", reason: Bad, x: b}]`,
			`[{type: B, status: "True", reason: OK}, {type: A, status: "False", reason: Bad}]`, "ba"},
		{"a lone condition changes and another is appended", `plain: [{type: A, status: "True", reason: OK, x: a}]`,
			`[{type: A, status: "False", reason: Bad}, {type: B, status: "True", reason: OK}]`, "a-"},
		{"a condition is replaced", `plain: [{type: A, status: "True", x: a}]`, `[{type: B, status: "True"}]`, "-"},
		{"a lone item changes and another is appended", `plain: [{host: a, port: 1, weight: 1, x: a}]`,
			`[{host: a, port: 2, weight: 2}, {host: b, port: 1, weight: 1}]`, "?"},
		{"its first field changes", `plain: [{host: a, port: 1, x: a}]`, `[{host: c, port: 1}, {host: b, port: 2}]`, "?"},
		{"another is put before it", `plain: [{host: a, port: 1, x: a}]`, `[{host: b, port: 3}, {host: a, port: 2}]`, "?"},
		{"a merge key", `tagged: [{host: a, port: 1, x: a}, {host: b, port: 2, x: b}]`, `[{host: a, port: 2}, {host: b, port: 1}]`, "ba"},
		{"a merge key changes", `tagged: [{host: a, port: 1, x: a}]`, `[{host: a, port: 2}]`, "-"},
		{"a merge key beats the name", `tagged: [{name: a, port: 1, x: a}, {name: b, port: 2, x: b}]`, `[{name: b, port: 1}, {name: a, port: 2}]`, "ab"},
		{"a merge key repeats", `tagged: [{type: tcp, port: 1, x: a}, {type: udp, port: 1, x: b}]`, `[{type: udp, port: 1, weight: 1}]`, "?"},
		{"list keys", keyedByPortAndType + `plain: [{host: a, type: tcp, port: 1, x: a}, {host: b, type: udp, port: 1, x: b}]`,
			`[{host: a, type: udp, port: 1, weight: 2}, {host: b, type: tcp, port: 1}]`, "ba"},
		{"names repeat", `plain: [{name: a, port: 1, x: a}, {name: a, port: 2, x: b}]`, `[{name: a, port: 2, weight: 1}]`, "?"},
		{"another name", `plain: [{name: ann, host: a, port: 1, x: a}]`, `[{name: bob, host: a, port: 1}]`, "-"},
		{"edited in place", `plain: [{host: a, port: 1, weight: 1, x: a}]`, `[{host: a, port: 1, weight: 2}]`, "a"},
		{"replaced, with nothing to lose", `plain: [{host: a}, {host: b, x: b}]`, `[{host: c}, {host: b}]`, "-b"},
		{"replaced, with a zero to lose", `plain: [{host: a, weight: 0}]`, `[{host: c}]`, "?"},
		{"a name alone changes", `plain: [{name: a, x: a}]`, `[{name: b}]`, "-"},
		{"weights swap", `plain: [{host: a, weight: 9, x: a}, {host: b, weight: 1, x: b}]`, `[{host: a, weight: 1}, {host: b, weight: 9}]`, "?"},
		{"hosts swap, or all else does", `plain: [{host: a, weight: 9, x: a}, {host: b, weight: 1, x: b}]`, `[{host: b, weight: 9}, {host: a, weight: 1}]`, "?"},
		{"a new item resembles one that went", `plain: [{host: a, port: 1, x: a}, {host: b, port: 2, x: b}]`, `[{host: b, port: 2}, {host: c, port: 1}]`, "?"},
		{"all is replaced", `plain: [{host: a, port: 1, x: a}]`, `[{host: b, port: 2}]`, "?"},
		{"the only field changes", `plain: [{port: 1, x: a}, {port: 2, x: b}]`, `[{port: 3}, {port: 4}]`, "?"},
		{"one becomes like the other", `plain: [{port: 1, x: a}, {port: 2, x: b}]`, `[{port: 2}, {port: 2}]`, "?"},
		{"one of two that look alike goes", `plain: [{x: a}, {x: b}]`, `[{}]`, "?"},
		{"and the list keeps its length", `plain: [{x: a}, {x: b}, {port: 1, x: c}]`, `[{}, {port: 1}, {port: 2}]`, "?"},
		{"one of two that are alike goes", `plain: [{x: a}, {x: a}]`, `[{}]`, "a"},
		{"two that look alike move", `plain: [{x: a}, {x: b}]`, `[{port: 1}, {}, {}]`, "-ab"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := bothWays(t, toJSON(t, "{"+tc.stored+"}"), func(d *document) {
				list := &d.Plain
				if d.Tagged != nil {
					list = &d.Tagged
				}
				*list = nil
				if err := json.Unmarshal(toJSON(t, tc.edited), list); err != nil {
					t.Fatal(err)
				}
			})
			if got != tc.want {
				t.Errorf("the items have the unknown fields %s, want %s", got, tc.want)
			}
		})
	}
}

// Items are shuffled, dropped, added and edited, all but the field that identifies
// them. With a key each keeps its own; without one the edit may be refused.
func TestRandomEditsMoveNothing(t *testing.T) {
	for _, shape := range []struct {
		list, identity string
		keyed          bool
	}{{"plain", `"name":"n%d"`, true}, {"tagged", `"port":1%d`, true}, {"plain", `"type":"t%d","status":"True"`, true}, {"plain", `"host":"h%d"`, false}} {
		for seed := range uint64(400) {
			r := rand.New(rand.NewPCG(seed, 0))
			text := func(id int) string {
				return fmt.Sprintf(`{%s,"reason":"r%d","weight":%d,"x":"%c"}`, fmt.Sprintf(shape.identity, id), r.IntN(3), 1+r.IntN(3), 'a'+id)
			}
			var stored []string
			size := 1 + r.IntN(5)
			for id := range size {
				stored = append(stored, text(id))
			}
			ids := r.Perm(size)
			if r.IntN(2) == 0 {
				slices.Sort(ids)
			}
			// An item that goes while another comes could be one that was renamed.
			if r.IntN(2) == 0 {
				ids = ids[r.IntN(size):]
			} else {
				ids = slices.Insert(ids, r.IntN(size+1), size)
			}
			got := bothWays(t, fmt.Appendf(nil, `{%q:[%s]}`, shape.list, strings.Join(stored, ",")), func(d *document) {
				var edited []string
				for _, id := range ids {
					if id < size && r.IntN(2) == 0 {
						edited = append(edited, stored[id])
					} else {
						edited = append(edited, text(id))
					}
				}
				*d = document{}
				if err := json.Unmarshal(fmt.Appendf(nil, `{%q:[%s]}`, shape.list, strings.Join(edited, ",")), d); err != nil {
					t.Fatal(err)
				}
			})
			want := ""
			for _, id := range ids {
				want += string(("abcde"[:size] + "-")[id])
			}
			if got != want && (got != "?" || shape.keyed) {
				t.Fatalf("%s, seed %d: %v became the items %v, with the unknown fields %s", shape.identity, seed, stored, ids, got)
			}
		}
	}
}

// sorted writes its items in another order than it read them.
type sorted []string

func (s sorted) MarshalJSON() ([]byte, error) { return json.Marshal(slices.Sorted(slices.Values(s))) }

// renamed also reads an old name of its field.
type renamed struct {
	Size int `json:"size,omitempty"`
	Zone int `json:"zone,omitempty"`
}

func (r *renamed) UnmarshalJSON(data []byte) error {
	var both struct{ Size, Count, Zone int }
	err := json.Unmarshal(data, &both)
	r.Size, r.Zone = max(both.Size, both.Count), both.Zone
	return err
}

func TestReplay(t *testing.T) {
	type status struct {
		Phase    string `json:"phase,omitempty"`
		Replicas int    `json:"replicas"`
	}
	type kind struct {
		Lit    bool              `json:"lit,omitempty"`
		Every  *metav1.Duration  `json:"every,omitempty"`
		Hosts  []string          `json:"hosts,omitempty"`
		Labels map[string]string `json:"labels,omitempty"`
		Status status            `json:"status"`
		Tags   sorted            `json:"tags,omitempty"`
		Old    *renamed          `json:"old,omitempty"`
	}
	const status0 = `"status":{"replicas":0}`
	for _, tc := range []struct{ name, stored, sent, want string }{
		{"what it cannot say stays", `{"lit":false,"every":"120s","hosts":[],"newer":1.0}`, `{"every":"2m0s","labels":{"a":"b"},` + status0 + `}`,
			`{"lit":false,"every":"120s","hosts":[],"newer":1.0,"labels":{"a":"b"}}`},
		{"an omitted zero is removed", `{"lit":true,"hosts":["a"],"labels":{"a":"","b":""}}`, `{"labels":{"b":""},` + status0 + `}`, `{"labels":{"b":""}}`},
		{"a new parent is whole", `{}`, `{"status":{"phase":"New","replicas":0}}`, `{"status":{"phase":"New","replicas":0}}`},
		{"so is one that was null", `{"status":null}`, `{"status":{"phase":"New","replicas":0}}`, `{"status":{"phase":"New","replicas":0}}`},
		{"a zero below a stored parent", `{"status":{"x":1}}`, `{"status":{"phase":"New","replicas":0}}`, `{"status":{"x":1,"phase":"New"}}`},
		{"a change to zero", `{"status":{"replicas":1}}`, `{` + status0 + `}`, `{` + status0 + `}`},
		{"a list that sorts itself", `{"tags":["b","a"],"x":1}`, `{"tags":["a","c"],` + status0 + `}`, `{"tags":["a","c"],"x":1}`},
		{"a decoder of its own", `{"old":{"count":1,"x":1}}`, `{"old":{"size":1,"zone":2},` + status0 + `}`, `{"old":{"count":1,"x":1,"zone":2}}`},
		{"which would undo the change", `{"old":{"count":1},"x":1}`, `{"old":{},` + status0 + `}`, `{"old":{},"x":1}`},
	} {
		if got, err := jsonedit.Replay([]byte(tc.stored), []byte(tc.sent), reflect.TypeFor[kind]()); err != nil || string(got) != tc.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", tc.name, got, err, tc.want)
		}
	}
}

func TestReplayStatus(t *testing.T) {
	type counts struct {
		Host  string `json:"host,omitempty"`
		Ready int    `json:"ready"`
	}
	type kind struct {
		Spec   counts `json:"spec"`
		Status struct {
			counts
			Zones []counts `json:"zones,omitempty"`
		} `json:"status"`
	}
	for _, tc := range []struct{ stored, sent, want string }{
		{`{"x":1}`, `{"ready":0}`, `{"x":1,"ready":0}`},
		{`null`, `{"ready":0}`, `{"ready":0}`},
		{`{"zones":[{"host":"a","x":1}]}`, `{"ready":0,"zones":[{"host":"a","ready":0}]}`,
			`{"zones":[{"host":"a","x":1,"ready":0}],"ready":0}`},
		{`{"zones":[{"host":"a","x":1}]}`, `{"ready":0,"zones":[{"host":"b","ready":0}]}`,
			`{"zones":[{"host":"b","ready":0}],"ready":0}`},
	} {
		stored, sent := `{"spec":{},"status":`+tc.stored+`}`, `{"spec":{"ready":0},"status":`+tc.sent+`}`
		got, err := jsonedit.ReplayStatus([]byte(stored), []byte(sent), reflect.TypeFor[kind]())
		if want := `{"spec":{},"status":` + tc.want + `}`; err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}
