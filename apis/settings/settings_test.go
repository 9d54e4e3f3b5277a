package settings_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/apis/settings"
)

type values = map[string]string

func resolve(v values) settings.Resolved {
	return settings.Resolve(settings.Layer{Name: "spec", Values: v})
}

func TestResolve(t *testing.T) {
	low := values{"a": "1", "b": "1"}
	r := settings.Resolve(settings.Layer{Name: "low", Values: low}, settings.Layer{Name: "high", Values: values{"b": ""}}, settings.Layer{})
	low["a"], r.Values()["a"] = "2", "3"
	if diff := cmp.Diff(values{"a": "1", "b": ""}, r.Values()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(values{"b": ""}, r.Only("b", "c")); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint([]string{r.Source("a"), r.Source("b"), r.Source("c")}); got != "[low high ]" {
		t.Errorf("sources are %s", got)
	}
}

// Users store these. A change of the hash would restart their pods.
func TestStoredFormats(t *testing.T) {
	r := resolve(values{"b": "", "a": "é"})
	// printf '1:a2:é1:b0:' | sha256sum
	if got, want := r.Hash(), "70a6377e532e8b2657578c94f168ddbc"; got != want {
		t.Errorf("hash %s, want %s", got, want)
	}
	if got, want := r.Record(), `{"v1":{"a":"7109eab322e40417","b":"9fbf7ad665aa95a3"}}`; got != want {
		t.Errorf("record %s, want %s", got, want)
	}
}

func TestHash(t *testing.T) {
	seen := map[string]values{}
	for _, v := range []values{nil, {"": ""}, {"a": ""}, {"a": "1"}, {"a": "2"}, {"a1": ""}, {"a": "1", "b": "2"}, {"a": "1\nb=2"}, {"a": "11:b1:2"}} {
		hash := resolve(v).Hash()
		if other, ok := seen[hash]; ok {
			t.Errorf("%v and %v have one hash", other, v)
		}
		seen[hash] = v
	}
	moved := settings.Resolve(
		settings.Layer{Name: "x", Values: values{"a": "hidden", "live": "1"}},
		settings.Layer{Name: "y", Values: values{"a": "1"}},
	)
	if moved.Hash("live", "unset") != resolve(values{"a": "1"}).Hash() {
		t.Error("the source, a hidden value or a live key changed the hash")
	}
}

// In Che, a controller reverted hand edits without a word, since comparing the
// ConfigMap with the resource cannot tell which of the two changed.
func TestHandEdits(t *testing.T) {
	record := resolve(values{"edited": "1", "deleted": "", "updated": "1", "dropped": "1", "both": "1"}).Record()
	observed := values{"edited": "2", "extra": "", "updated": "1", "dropped": "1", "both": "2"}
	now := settings.Resolve(
		settings.Layer{Name: "spec", Values: values{"edited": "1", "deleted": "", "updated": "2", "new": "1", "both": "3"}},
		settings.Layer{Name: "overrides"},
	)
	want := []settings.Edit{
		{Key: "both", Kind: settings.Changed, Want: "3", Got: "2", Source: "spec"},
		{Key: "deleted", Kind: settings.Removed, Source: "spec"},
		{Key: "edited", Kind: settings.Changed, Want: "1", Got: "2", Source: "spec"},
		{Key: "extra", Kind: settings.Added, Source: "overrides"},
	}
	if diff := cmp.Diff(want, now.HandEdits(observed, record)); diff != "" {
		t.Error(diff)
	}
	if got := now.Edits(observed); len(got) != 7 {
		t.Errorf("comparing alone should also blame the three changes of the resource: %v", got)
	}
	for _, record := range []string{"", "{", "{}", `{"v1":7}`} {
		if got := now.HandEdits(observed, record); len(got) != 7 {
			t.Errorf("with the record %q: %v", record, got)
		}
	}
}

func TestValueEqual(t *testing.T) {
	for _, tc := range []struct {
		value      settings.Value
		same, diff []string
	}{
		{settings.Value{Text: "true", Type: settings.Bool}, []string{"1", "YES", "t"}, []string{"0", "on", ""}},
		{settings.Value{Text: "false", Type: settings.Bool}, []string{"0", "No"}, []string{"y", "off", ""}},
		{settings.Value{Text: "10", Type: settings.Number}, []string{"010", "0xA", "+10", "10.0"}, []string{"012", "1_0", ""}},
		{settings.Value{Text: "300", Type: settings.Integer}, []string{"0300", "0x12c", "+300"}, []string{"300.0", "3e2", "300.", "301", ""}},
		{settings.Value{Text: "0.8", Type: settings.Number}, []string{"0.80", "8e-1", ".8"}, []string{"0.81"}},
		{settings.Value{Text: "18446744073709551615", Type: settings.Number}, []string{"0xffffffffffffffff"}, []string{"18446744073709551614"}},
		{settings.Value{Text: "1"}, []string{"1"}, []string{"01", "true", "1 "}},
	} {
		for want, texts := range map[bool][]string{true: tc.same, false: tc.diff} {
			for _, text := range texts {
				if tc.value.Equal(text) != want {
					t.Errorf("%v equals %q: want %v", tc.value, text, want)
				}
			}
		}
	}
}
