package admit

import (
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// serverOwned lists the fields of metadata that the API server rewrites on an update.
var serverOwned = []string{"managedFields", "resourceVersion", "generation"}

func onlyRemovesFinalizers(request *admissionv1.AdmissionRequest) bool {
	// Only the old object is trusted: a mutating webhook sees whatever
	// deletionTimestamp the client made up.
	old, oldMeta := decodeObject(request.OldObject.Raw)
	if deleted, _ := oldMeta["deletionTimestamp"].(string); deleted == "" {
		return false
	}
	now, nowMeta := decodeObject(request.Object.Raw)
	had, _ := oldMeta["finalizers"].([]any)
	has, isList := nowMeta["finalizers"].([]any)
	if !isList && nowMeta["finalizers"] != nil || len(has) >= len(had) {
		return false
	}
	left := map[string]int{}
	for _, finalizer := range had {
		left[jsontree.Text(finalizer)]++
	}
	for _, finalizer := range has {
		name := jsontree.Text(finalizer)
		if left[name]--; left[name] < 0 {
			return false
		}
	}
	for _, field := range append([]string{"finalizers"}, serverOwned...) {
		delete(oldMeta, field)
		delete(nowMeta, field)
	}
	return jsontree.Equal(old, now)
}

// decodeObject returns nil maps for what is not an object.
func decodeObject(raw []byte) (object, metadata map[string]any) {
	tree, _ := jsontree.Decode(raw)
	object, _ = tree.(map[string]any)
	metadata, _ = object["metadata"].(map[string]any)
	return object, metadata
}

// RemoveFinalizerPatch returns a JSON patch (types.JSONPatchType) that removes a
// finalizer from obj and changes nothing else, or nil if obj does not have it.
//
// A typed update respells and drops values, so it does not count as only removing
// finalizers, and a merge patch can bring back one that someone else removed.
// This patch fails instead if the finalizer has moved or the object was
// replaced: read the object again and retry. Metadata is all it needs, so
// obj may be a PartialObjectMetadata.
func RemoveFinalizerPatch(obj metav1.Object, finalizer string) []byte {
	type operation struct {
		Op    string  `json:"op"`
		Path  string  `json:"path"`
		Value *string `json:"value,omitempty"`
	}
	var patch []operation
	for i, name := range slices.Backward(obj.GetFinalizers()) {
		if name == finalizer {
			path := fmt.Sprintf("/metadata/finalizers/%d", i)
			patch = append(patch, operation{"test", path, &finalizer}, operation{"remove", path, nil})
		}
	}
	if patch == nil {
		return nil
	}
	if uid := string(obj.GetUID()); uid != "" {
		patch = slices.Insert(patch, 0, operation{"test", "/metadata/uid", &uid})
	}
	data, _ := json.Marshal(patch) // strings always encode
	return data
}

// MatchConditions returns the matchConditions of a webhook configuration under
// which the API server does not send the updates that [Handler] always allows.
// Objects can then be deleted while the webhook is down, even with
// failurePolicy: Fail.
func MatchConditions() []admissionregistrationv1.MatchCondition {
	return []admissionregistrationv1.MatchCondition{{Name: "not-only-removing-finalizers", Expression: matchExpression}}
}

const matchExpression = `!(request.operation == 'UPDATE'
  && has(oldObject.metadata.deletionTimestamp) && has(oldObject.metadata.finalizers)
  && (!has(object.metadata.finalizers)
    || size(object.metadata.finalizers) < size(oldObject.metadata.finalizers)
    && object.metadata.finalizers.all(f, f in oldObject.metadata.finalizers))
  && size(object) == size(oldObject)
  && object.all(k, k == 'metadata' || k in oldObject && object[k] == oldObject[k])
  && [object.metadata, oldObject.metadata].all(m, m.all(k,
    k in ['finalizers', 'managedFields', 'resourceVersion', 'generation']
    || k in object.metadata && k in oldObject.metadata && object.metadata[k] == oldObject.metadata[k])))`
