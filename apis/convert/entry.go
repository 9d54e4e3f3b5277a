package convert

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The stash is stored in users' clusters, so everything in this file is fixed
// for format 1. docs/conversion.md describes it.
const (
	keyPrefix = "stash.nilsafe/"
	format    = "1"
	// guardUnset and guardNewItem are the guards that are no hash. The second is
	// followed by the item's position.
	guardUnset   = "-"
	guardNewItem = "+"
	// annotationLimit is the API server's, on all keys and values together.
	annotationLimit = 256 << 10
)

// entry is one annotation: it sets path to value, if guard still describes
// what stands there.
type entry struct {
	path  string // escaped steps, joined by "/"
	guard string
	value string // JSON, or "" to unset
}

func hash(text []byte) string {
	h := fnv.New64a()
	_, _ = h.Write(text) // never fails
	return strconv.FormatUint(h.Sum64(), 36)
}

func entryKey(version, path string) string {
	return keyPrefix + version + "." + hash([]byte(path))
}

func (e entry) String() string {
	if e.value == "" {
		return format + " " + e.path + " " + e.guard
	}
	return format + " " + e.path + " " + e.guard + " " + e.value
}

// position returns where an item that only the stash holds belongs, if e makes one.
func (e entry) position() (int, bool) {
	text, isNew := strings.CutPrefix(e.guard, guardNewItem)
	if !isNew {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	return n, err == nil
}

func parseEntry(text string) (e entry, ok bool) {
	rest, ok := strings.CutPrefix(text, format+" ")
	e.path, rest, _ = strings.Cut(rest, " ")
	e.guard, e.value, _ = strings.Cut(rest, " ")
	return e, ok && e.guard != ""
}

// belongsTo reports whether an annotation holds a value of that version.
func belongsTo(key, version string) bool {
	rest, ok := strings.CutPrefix(key, keyPrefix)
	owner, _, _ := strings.Cut(rest, ".")
	return ok && owner == version
}

// fromLaterRelease reports whether an entry has a format above ours. It is
// carried along untouched, so that rolling back a release loses nothing.
func fromLaterRelease(text string) bool {
	first, _, spaced := strings.Cut(text, " ")
	if !spaced || first == format {
		return false
	}
	n, err := strconv.ParseUint(first, 10, 8)
	return err == nil && n > 1
}

// readEntries returns the sound entries of a version, each after those of its parents.
func readEntries(annotations map[string]string, version string) []entry {
	var entries []entry
	for key, text := range annotations {
		if !belongsTo(key, version) {
			continue
		}
		if e, ok := parseEntry(text); ok && key == entryKey(version, e.path) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return comparePaths(a.path, b.path) })
	return entries
}

// comparePaths orders step by step, so that all paths below one stand together.
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

// withoutEntries copies annotations, but for the entries of two versions. A
// third version's are passed on.
func withoutEntries(annotations map[string]string, a, b string) map[string]string {
	if annotations != nil && len(annotations) == 0 {
		return map[string]string{}
	}
	var kept map[string]string
	for key, text := range annotations {
		if (belongsTo(key, a) || belongsTo(key, b)) && !fromLaterRelease(text) {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[key] = text
	}
	return kept
}

func writeEntries(meta *metav1.ObjectMeta, version string, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	annotations := make(map[string]string, len(meta.Annotations)+len(entries))
	for _, e := range entries {
		key := entryKey(version, e.path)
		if other, taken := annotations[key]; taken {
			return fmt.Errorf("the stash entries %q and %q have the same hash; rename a map key or list item in one of those paths", other, e)
		}
		annotations[key] = e.String()
	}
	for key, text := range meta.Annotations {
		if _, taken := annotations[key]; !taken {
			annotations[key] = text
		}
	}
	size := 0
	for key, text := range annotations {
		size += len(key) + len(text)
	}
	if size > annotationLimit {
		return fmt.Errorf("%w: they would have %d bytes", ErrTooLarge, size)
	}
	meta.Annotations = annotations
	return nil
}
