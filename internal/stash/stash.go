// Package stash is format 1 of the annotations that hold what a version has no
// field for. Users' clusters store them, so nothing here may change.
// docs/stash-format.md describes the format.
package stash

import (
	"hash/fnv"
	"strconv"
	"strings"
)

const (
	// Prefix starts the key of every entry.
	Prefix = "stash.nilsafe/"
	// Format starts its text.
	Format = "1"
	// AnnotationLimit is the API server's, on all keys and values together.
	AnnotationLimit = 256 << 10
)

// An item's step in a path starts with one of these, or is FirstItem.
const (
	ByKey     = "k"
	ByContent = "h"
	FirstItem = "first"
)

// These steps below a list lead to entries about the list as a whole.
const (
	HiddenStep = "unseen" // the items that the other version lacks, with their positions
	OrderStep  = "order"  // the position of each other item, by its step
	CountsStep = "counts" // how many items there are of each content that has several
)

// Hash is 64-bit FNV-1a in base 36.
func Hash(text []byte) string {
	h := fnv.New64a()
	_, _ = h.Write(text) // never fails
	return strconv.FormatUint(h.Sum64(), 36)
}

// Key returns the key of the entry for a path of a version.
func Key(version, path string) string { return Prefix + version + "." + Hash([]byte(path)) }

// VersionOf returns the version whose value an annotation holds, or "" if it is no entry.
func VersionOf(key string) string {
	rest, ok := strings.CutPrefix(key, Prefix)
	if !ok {
		return ""
	}
	version, _, _ := strings.Cut(rest, ".")
	return version
}

// Split returns the path of an entry's text, and the guard and value that follow it.
// It reports false for another format.
func Split(text string) (path, rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, Format+" ")
	path, rest, _ = strings.Cut(rest, " ")
	return path, rest, ok
}

// Join is the reverse of Split.
func Join(path, rest string) string { return Format + " " + path + " " + rest }

// ContentSteps names n items by all that they hold, as compact JSON with sorted keys.
// Identical items are numbered, there being nothing else to go by. It also counts each content.
func ContentSteps(n int, content func(i int) []byte) (steps []string, counts map[string]int) {
	steps, counts = make([]string, n), make(map[string]int, n)
	for i := range steps {
		step := ByContent + Hash(content(i))
		steps[i] = step
		if counts[step]++; counts[step] > 1 {
			steps[i] += "." + strconv.Itoa(counts[step])
		}
	}
	return steps, counts
}

// Size returns what annotations count toward [AnnotationLimit].
func Size(annotations map[string]string) int {
	size := 0
	for key, text := range annotations {
		size += len(key) + len(text)
	}
	return size
}
