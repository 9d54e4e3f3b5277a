package stashguard

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nilsafe/nilsafe/internal/stash"
)

// entries is the annotations of a stash.
type entries = map[string]string

func entriesOf(obj *unstructured.Unstructured) entries {
	if obj == nil {
		return nil
	}
	return entriesIn(obj.GetAnnotations())
}

func entriesIn(annotations map[string]string) entries {
	all := maps.Clone(annotations)
	maps.DeleteFunc(all, func(key, _ string) bool { return !strings.HasPrefix(key, stash.Prefix) })
	return all
}

func setEntries(obj *unstructured.Unstructured, all entries) {
	annotations := entries{}
	for key, text := range obj.GetAnnotations() {
		if !strings.HasPrefix(key, stash.Prefix) {
			annotations[key] = text
		}
	}
	if maps.Copy(annotations, all); len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
}

// withEntries returns obj with another stash. The two share all but their metadata.
func withEntries(obj *unstructured.Unstructured, all entries) *unstructured.Unstructured {
	out := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	metadata, _ := obj.Object["metadata"].(map[string]any)
	out.Object["metadata"] = maps.Clone(metadata)
	setEntries(out, all)
	return out
}

// changed returns the entries of now that were not in old as they are.
func changed(old, now entries) entries {
	now = maps.Clone(now)
	maps.DeleteFunc(now, func(key, text string) bool {
		was, ok := old[key]
		return ok && was == text
	})
	return now
}

func statusOf(obj *unstructured.Unstructured) any {
	if obj == nil {
		return nil
	}
	return obj.Object["status"]
}

// withStatus returns obj with the status of another, which may be nil.
func withStatus(obj, from *unstructured.Unstructured) *unstructured.Unstructured {
	out := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	if out.Object["status"] = statusOf(from); out.Object["status"] == nil {
		delete(out.Object, "status")
	}
	return out
}

// contentOf returns all of an object but its metadata.
func contentOf(obj *unstructured.Unstructured) map[string]any {
	content := maps.Clone(obj.Object)
	delete(content, "metadata")
	return content
}
