package convert

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/internal/stash"
)

// guardUnset and guardNewItem are the guards that are no hash. The second is
// followed by the item's position.
const (
	guardUnset   = "-"
	guardNewItem = "+"
)

// entry is one annotation: it sets path to value, if guard still describes
// what stands there.
type entry struct {
	path  string // escaped steps, joined by "/"
	guard string
	value string // JSON, or "" to unset
}

func (e entry) String() string {
	if e.value == "" {
		return stash.Join(e.path, e.guard)
	}
	return stash.Join(e.path, e.guard+" "+e.value)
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
	path, rest, ok := stash.Split(text)
	guard, value, _ := strings.Cut(rest, " ")
	return entry{path, guard, value}, ok && guard != ""
}

// fromLaterRelease reports whether an entry has a format above ours. It is
// carried along untouched, so that rolling back a release loses nothing.
func fromLaterRelease(text string) bool {
	first, _, spaced := strings.Cut(text, " ")
	if !spaced || first == stash.Format {
		return false
	}
	n, err := strconv.ParseUint(first, 10, 8)
	return err == nil && n > 1
}

// readEntries returns the sound entries of a version, each after those of its parents.
func readEntries(annotations map[string]string, version string) []entry {
	var entries []entry
	for key, text := range annotations {
		if stash.VersionOf(key) != version {
			continue
		}
		if e, ok := parseEntry(text); ok && key == stash.Key(version, e.path) {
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
		if owner := stash.VersionOf(key); (owner == a || owner == b) && !fromLaterRelease(text) {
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
		key := stash.Key(version, e.path)
		if other, taken := annotations[key]; taken {
			path, _, _ := stash.Split(other)
			return fmt.Errorf("the stashed paths %q and %q have the same hash; rename a map key or list item in one",
				path, e.path)
		}
		annotations[key] = e.String()
	}
	for key, text := range meta.Annotations {
		if _, taken := annotations[key]; !taken {
			annotations[key] = text
		}
	}
	if size := stash.Size(annotations); size > stash.AnnotationLimit {
		return fmt.Errorf("%w: they would have %d bytes", ErrTooLarge, size)
	}
	meta.Annotations = annotations
	return nil
}
