package lab

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// secrets has the lines of every Secret's data, to keep them out of the operator's log.
type secrets map[string]bool

// note takes any object as the server returns it.
func (s secrets) note(obj *unstructured.Unstructured) {
	for _, text := range secretData(obj) {
		s[base64.StdEncoding.EncodeToString([]byte(text))] = true
		for line := range strings.Lines(text) {
			s[strings.TrimSpace(line)] = true
		}
	}
}

func (s secrets) hide(lines []string) {
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(text) > 2 { // a shorter one would take the words apart
			pairs = append(pairs, text, "(secret)")
		}
	}
	replacer := strings.NewReplacer(pairs...)
	for i, line := range lines {
		lines[i] = replacer.Replace(line)
	}
}

// secretData returns nothing for another kind.
func secretData(obj *unstructured.Unstructured) map[string]string {
	if obj.GetKind() != "Secret" {
		return nil
	}
	data, _, _ := unstructured.NestedStringMap(obj.Object, "data")
	for key, encoded := range data {
		text, _ := base64.StdEncoding.DecodeString(encoded) // the server has checked it
		data[key] = string(text)
	}
	return data
}
