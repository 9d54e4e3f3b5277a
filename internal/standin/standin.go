// Package standin lets a cache hold the place of an object that does not decode.
//
// On a request that asks for it, the guard replaces such an object by a stand-in:
// its metadata with a mark. So the cache follows the object like any other, through
// selectors, relists and its deletion. Package operator keeps stand-ins from callers.
package standin

import (
	"context"
	"crypto/rand"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Mark is the key of a stand-in's annotation. It is random, so no stored object has it.
var Mark = "withheld.nilsafe/" + rand.Text()

type key struct{}

// Ask returns a context whose requests get stand-ins.
func Ask(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Asked reports whether ctx comes from [Ask].
func Asked(ctx context.Context) bool { return ctx.Value(key{}) != nil }

// Bare returns just the type and metadata of an object in JSON.
func Bare(object []byte) []byte {
	bare := []byte("{}")
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		if value := jsonscan.Member(object, name); value != nil {
			bare = jsonedit.With(bare, name, value)
		}
	}
	return bare
}

// For returns the stand-in for an object in JSON.
func For(object []byte, reason string) []byte {
	metadata := jsonscan.Member(object, "metadata")
	annotations := jsonedit.With(jsonscan.Member(metadata, "annotations"), Mark, []byte(jsontree.Text(reason)))
	return jsonedit.With(Bare(object), "metadata", jsonedit.With(metadata, "annotations", annotations))
}

// Reason reports whether obj is a stand-in, and why.
func Reason(obj any) (reason string, is bool) {
	if object, ok := obj.(metav1.Object); ok {
		reason, is = object.GetAnnotations()[Mark]
	}
	return reason, is
}

// Is reports whether obj is a stand-in.
func Is(obj any) bool {
	_, is := Reason(obj)
	return is
}
