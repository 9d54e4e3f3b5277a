package settings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// An EditKind says how an observed key differs from the resolved one.
type EditKind string

// The kinds of [Edit].
const (
	Changed EditKind = "changed" // it has another value
	Added   EditKind = "added"   // no layer sets it
	Removed EditKind = "removed" // it is missing
)

// An Edit is a key that writing the resolved settings would revert.
type Edit struct {
	Key       string
	Kind      EditKind
	Want, Got string // resolved and observed; empty where Kind says there is none
	// Source is the layer in which to make the edit last: the one that sets the
	// key, or for an added key the last.
	Source string
}

// String says what was edited and where to do it instead. It leaves out the
// values, which may be secret.
func (e Edit) String() string {
	verb := "set it in"
	if e.Kind == Removed {
		verb = "it is set by"
	}
	return fmt.Sprintf("%s was %s; %s %s", e.Key, e.Kind, verb, e.Source)
}

// Edits returns the differences between observed and the resolved settings,
// sorted by key. They include those that come from a change of the layers:
// [Resolved.HandEdits] leaves these out.
func (r Resolved) Edits(observed map[string]string) []Edit {
	var edits []Edit
	for key, want := range r.values {
		if got, ok := observed[key]; !ok {
			edits = append(edits, Edit{key, Removed, want, "", r.sources[key]})
		} else if got != want {
			edits = append(edits, Edit{key, Changed, want, got, r.sources[key]})
		}
	}
	for key, got := range observed {
		if _, ok := r.values[key]; !ok {
			edits = append(edits, Edit{key, Added, "", got, r.top})
		}
	}
	slices.SortFunc(edits, func(a, b Edit) int { return strings.Compare(a.Key, b.Key) })
	return edits
}

// record is stored by users, so later releases must read it.
type record struct {
	V1 map[string]string `json:"v1"`
}

func digest(key, value string) string { return hash(map[string]string{key: value})[:16] }

// Record returns a digest of each setting, to be stored with them, as in an
// annotation of their ConfigMap, and given to [Resolved.HandEdits] later.
func (r Resolved) Record() string {
	digests := r.Values()
	for key, value := range r.values {
		digests[key] = digest(key, value)
	}
	data, _ := json.Marshal(record{digests}) // strings always encode
	return string(data)
}

// HandEdits returns those of the [Resolved.Edits] that someone made after the
// settings were written with the given record. Without a readable record it
// cannot tell, and returns them all.
func (r Resolved) HandEdits(observed map[string]string, written string) []Edit {
	edits := r.Edits(observed)
	var last record
	if json.Unmarshal([]byte(written), &last) != nil || last.V1 == nil {
		return edits
	}
	return slices.DeleteFunc(edits, func(e Edit) bool {
		if e.Kind == Removed {
			return last.V1[e.Key] == ""
		}
		return last.V1[e.Key] == digest(e.Key, e.Got)
	})
}
