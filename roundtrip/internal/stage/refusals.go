package stage

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

const (
	// annotationLimit is the API server's, on all keys and values together.
	annotationLimit = 256 << 10
	// largeValue is how much JSON a stash must have room for.
	largeValue = 100 << 10
	// largeTrials bounds how many lists and maps of a kind are made large.
	largeTrials = 3
)

// refusals returns why the server would refuse a converted document whose source
// is legal. The paths are those of the other version.
func (r *Route) refusals(source, converted any) (losses []compare.Loss) {
	if _, ok := jsontree.Get(converted, jsontree.Fields("metadata")); !ok && hasObjectMeta(r.to) {
		losses = append(losses, compare.Loss{Fault: compare.Invalid, Severity: compare.Hazard,
			Path: jsontree.Fields("metadata"), Got: converted,
			Advice: "Converted to " + r.name + ", an object with empty metadata encodes without any. " +
				"Server-side apply sends such objects, and the server refuses the reply. " +
				"Tag ObjectMeta with omitempty, not omitzero."})
	}
	if r.to.CRD == nil {
		return losses
	}
	violations := r.to.CRD.Violations(r.to.CRD.Defaulted(converted))
	if len(violations) == 0 || !r.from.Allows(source) {
		return losses
	}
	for _, v := range violations {
		losses = append(losses, compare.Loss{Fault: compare.Invalid, Severity: compare.Hazard, Path: v.Path,
			Got: converted, Advice: fmt.Sprintf(
				"The object is legal here, and illegal in %s (%s: %v), "+
					"so a client of that version may be unable to update it. Map the value, "+
					"or make the two schemas agree.", r.name, v.Path, v.Err)})
	}
	return losses
}

func hasObjectMeta(v fieldtree.Version) bool {
	_, ok := v.New().(metav1.Object)
	return ok
}

// CheckLargeStash makes lists and maps large that only the stash can hold, to
// find a stash that takes many times the room of its data.
func CheckLargeStash(r *Route, docs *document.Builder, stashing map[*fieldtree.Node][]any) (losses []compare.Loss) {
	if len(r.forth) > 1 {
		return nil // each hop is tried by itself
	}
	holdsStashed := map[*fieldtree.Node]bool{}
	for n := range stashing {
		for ; n != nil; n = n.Parent {
			holdsStashed[n] = true
		}
	}
	left := largeTrials
	for _, n := range r.from.Nodes {
		if left == 0 || n.Elem == nil || !holdsStashed[n] || !docs.IsUsable(n) {
			continue
		}
		v, _ := docs.Filler().Fill(n, 0, 3)
		small := docs.Place(n, v)
		plain, err := r.withoutStash(small)
		if _, shown := jsontree.Get(plain, n.Path); small == nil || err != nil || shown {
			continue
		}
		large := document.Enlarge(n, v, largeValue)
		if large == nil {
			continue
		}
		left--
		converted, err := r.toOther(docs.Place(n, large))
		if size := annotationSize(converted); size > annotationLimit {
			err = fmt.Errorf("the annotations have %d bytes", size)
		}
		if err != nil {
			losses = append(losses, compare.Loss{Fault: compare.Invalid, Severity: compare.Hazard, Path: n.Path,
				Input: small, Got: err.Error(), Advice: fmt.Sprintf(
					"With this repeated to %d KiB, the object does not convert to %s, "+
						"and would fail every LIST there. "+
						"The server allows 256 KiB of annotations: stash a large value whole, or bound it.",
					largeValue>>10, r.name)})
		}
	}
	return losses
}

func annotationSize(doc any) (size int) {
	v, _ := jsontree.Get(doc, jsontree.Fields("metadata", "annotations"))
	annotations, _ := v.(map[string]any)
	for key, value := range annotations {
		size += len(key) + len(fmt.Sprint(value))
	}
	return size
}
