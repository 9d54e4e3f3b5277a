// Package settings carries string settings from a resource to the processes
// that use them.
//
// [Resolve] stacks layers of settings and remembers where each came from. The
// result gives a hash that restarts pods when, and only when, a value changes,
// and finds hand edits of the ConfigMap it was written to. [Sync] sends the
// settings that need no restart to running replicas and reads them back.
package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
)

// A Layer is one source of settings. Name it after the place where a user sets
// them, such as "spec.server.logLevel", since messages point there. An empty
// string is a value like any other.
type Layer struct {
	Name   string
	Values map[string]string
}

// Resolved holds the settings in effect. It is immutable, and its zero value
// has no settings.
type Resolved struct {
	values  map[string]string
	sources map[string]string
	top     string // the name of the last layer
}

// Resolve stacks the layers, of which later ones win. Put defaults in the first,
// so that a setting that a user removes returns to its default.
func Resolve(layers ...Layer) Resolved {
	r := Resolved{values: map[string]string{}, sources: map[string]string{}}
	for _, layer := range layers {
		r.top = layer.Name
		for key, value := range layer.Values {
			r.values[key], r.sources[key] = value, layer.Name
		}
	}
	return r
}

// Values returns a copy of the settings, never nil.
func (r Resolved) Values() map[string]string {
	values := make(map[string]string, len(r.values))
	maps.Copy(values, r.values)
	return values
}

// Only returns those of the keys that are set, with their values. With the live
// keys, that is what to give to [Sync].
func (r Resolved) Only(keys ...string) map[string]string {
	values := map[string]string{}
	for _, key := range keys {
		if value, ok := r.values[key]; ok {
			values[key] = value
		}
	}
	return values
}

// Source returns the name of the layer whose value of key is in effect, or "" if
// no layer sets it.
func (r Resolved) Source(key string) string { return r.sources[key] }

// Hash returns 32 hex digits that depend on all keys and values but the live
// ones, and on nothing else. Put it in an annotation of the pod template.
//
// It is the same in every release: the first 16 bytes of the SHA-256 of each key
// and its value, in byte order of keys, each written as its length in decimal, a
// colon and its bytes.
func (r Resolved) Hash(live ...string) string {
	values := r.Values()
	for _, key := range live {
		delete(values, key)
	}
	return hash(values)
}

func hash(values map[string]string) string {
	h := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(h, "%d:%s%d:%s", len(key), key, len(values[key]), values[key])
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
