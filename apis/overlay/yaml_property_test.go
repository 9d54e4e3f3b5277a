package overlay_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

// A writer makes up YAML in every style, with few keys so that paths meet.
type writer struct {
	*rand.Rand
	anchors, maps []string
	count         int
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) comment() string { return w.pick("", "", "", " # c", "  ") }

func (w *writer) keys() []string {
	keys := []string{"a", "b", `"c"`, "é"}
	w.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys[:1+w.IntN(3)]
}

// anchored may put an anchor before a value, which later values can then use.
func (w *writer) anchored(isMap bool, value string) string {
	if w.IntN(4) > 0 {
		return value
	}
	w.count++
	name := fmt.Sprint("x", w.count)
	if w.anchors = append(w.anchors, name); isMap {
		w.maps = append(w.maps, name)
	}
	return " &" + name + value
}

// flow returns a value with a space before it.
func (w *writer) flow(depth int, indent string) string {
	gap := w.pick("", "", "\n"+indent+"  ", " # c\n"+indent+"  ")
	var parts []string
	switch choice := w.IntN(8); {
	case choice == 0 && len(w.anchors) > 0:
		return " *" + w.pick(w.anchors...)
	case choice == 1 && depth > 0:
		if len(w.maps) > 0 && w.IntN(3) == 0 {
			parts = append(parts, gap+"<<: *"+w.pick(w.maps...))
		}
		for _, key := range w.keys() {
			parts = append(parts, gap+key+":"+w.flow(depth-1, indent))
		}
		return w.anchored(true, " {"+strings.Join(parts, ", ")+w.pick("", ",", gap)+"}")
	case choice == 2 && depth > 0:
		for range 1 + w.IntN(3) {
			parts = append(parts, gap+w.flow(depth-1, indent))
		}
		return w.anchored(false, " ["+strings.Join(parts, ",")+w.pick("", ",", gap)+"]")
	}
	return w.anchored(false, " "+w.pick("1", "2", "null", "x y", `"q # \" }"`, "'it''s'", "{}", "[]", "false", `""`))
}

// block returns what follows a colon or a dash, up to the end of its last line.
func (w *writer) block(depth int, indent string, item bool) string {
	inner := indent + w.pick("  ", "    ")
	switch choice := w.IntN(10); {
	case choice < 3 && depth > 0:
		if item {
			return " " + strings.TrimLeft(w.mapping(depth-1, indent+"  "), " ")
		}
		return w.anchored(true, w.comment()+"\n"+w.mapping(depth-1, inner))
	case choice == 3 && depth > 0:
		if !item {
			inner = w.pick(indent, inner)
		}
		text := w.comment() + "\n"
		for range 1 + w.IntN(3) {
			text += inner + "-" + w.block(depth-1, inner, true)
		}
		return w.anchored(false, text)
	case choice == 4:
		return w.anchored(false, " "+w.pick("|", "|-", "|+", ">")+w.comment()+"\n"+inner+"---\n"+inner+"# text\n"+w.pick("", "\n"))
	case choice == 5:
		return w.pick("", " a,b", " one\n"+inner+"two", "\n"+inner+"below") + w.comment() + "\n"
	}
	return w.flow(depth, indent) + w.comment() + "\n"
}

func (w *writer) mapping(depth int, indent string) string {
	text := ""
	if len(w.maps) > 0 && w.IntN(3) == 0 {
		text = indent + "<<: *" + w.pick(w.maps...) + "\n"
	}
	for _, key := range w.keys() {
		text += indent + key + ":" + w.block(depth, indent, false) + w.pick("", "", "", "\n", indent+"# c\n")
	}
	return text
}

// mergePatch is RFC 7386 on decoded values.
func mergePatch(target, patch any) any {
	changes, ok := patch.(map[string]any)
	if !ok {
		return patch
	}
	out, ok := target.(map[string]any)
	if !ok {
		out = map[string]any{}
	}
	for key, change := range changes {
		if out[key] = mergePatch(out[key], change); change == nil {
			delete(out, key)
		}
	}
	return out
}

func TestYAMLAgreesWithMergePatch(t *testing.T) {
	decode := func(text string) (v any) {
		if err := yaml.Unmarshal([]byte(text), &v); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		return v
	}
	const other = "--- # not this one\nkind:   Other\n"
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		target := "kind: It\n" + (&writer{Rand: r}).mapping(3, "")
		patch := "kind: It\n" + (&writer{Rand: r}).mapping(3, "")
		tail := other
		if seed%3 == 0 {
			target, tail = strings.TrimSuffix(target, "\n"), ""
		}
		if seed%5 == 0 {
			target = strings.ReplaceAll(target, "\n", "\r\n")
		}
		got, err := overlay.YAML([]byte(target+tail), []byte(patch))
		if err != nil {
			t.Fatalf("seed %d: %v\ntarget:\n%s\npatch:\n%s", seed, err, target, patch)
		}
		if diff := cmp.Diff(mergePatch(decode(target), decode(patch)), decode(string(got))); diff != "" || !bytes.HasSuffix(got, []byte(tail)) {
			t.Fatalf("seed %d: %s\ntarget:\n%s\npatch:\n%s\ngot:\n%s", seed, diff, target, patch, got)
		}
		if again, err := overlay.YAML(got, []byte(patch)); err != nil || !bytes.Equal(again, got) {
			t.Fatalf("seed %d: patching twice gave %v\n%s\nafter\n%s", seed, err, again, got)
		}
		if tail != "" {
			added, err := overlay.YAML([]byte(target+tail), []byte("kind: It\nnew: 1"))
			if rest := strings.NewReplacer("new: 1\n", "", "new: 1\r\n", "").Replace(string(added)); err != nil || rest != target+tail {
				t.Fatalf("seed %d: adding a key gave %v\n%s\nfrom\n%s", seed, err, added, target)
			}
		}
	}
}

func FuzzYAML(f *testing.F) {
	for _, tc := range yamlCases {
		f.Add([]byte(tc.target), []byte(tc.patch))
	}
	f.Fuzz(func(t *testing.T, target, patch []byte) {
		once, err := overlay.YAML(target, patch)
		if err != nil || bytes.Contains(target, []byte("---")) || bytes.Contains(target, []byte("...")) {
			return // among several documents, a patch can change which one it fits
		}
		if twice, err := overlay.YAML(once, patch); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("patching twice gave %q, %v after %q", twice, err, once)
		}
	})
}
