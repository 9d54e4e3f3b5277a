package convert

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/stash"
)

// lostSafely is lost for an out with restored values, which no schema has
// checked and the user's functions may not expect.
func (r route[In, Out]) lostSafely(in *In, out *Out) (lost []entry, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return r.lost(in, out, noCollapse)
}

// maxTrials bounds the search for bad entries, each step of which converts the whole
// object. A search takes at most two steps for each entry.
const maxTrials = 4000

var errTooManyBadEntries = errors.New("the stash has too many bad entries to tell from the sound ones; " +
	"remove them from the annotations that start with " + stash.Prefix)

// vet makes sure that the restored entries change nothing that the source
// version can see. If they do, it searches out the culprits and makes out
// without them. lost and lostErr are what out, with all of them, gave.
func (r route[In, Out]) vet(in *In, out *Out, restored, lost []entry, lostErr error) ([]entry, error) {
	trial := new(Out)
	if err := r.plain(in, trial); err != nil {
		return nil, err
	}
	unavoidable, err := r.lost(in, trial, noCollapse)
	if err != nil {
		return nil, err
	}
	expected := make(map[entry]bool, len(unavoidable))
	for _, e := range unavoidable {
		expected[e] = true
	}
	harmless := func(lost []entry, err error) bool {
		return err == nil && !slices.ContainsFunc(lost, func(e entry) bool { return !expected[e] && !e.isIdentity() })
	}
	if harmless(lost, lostErr) {
		return lost, nil
	}

	*out, lost = *trial, unavoidable
	var kept []entry
	trials := 0
	passes := func(group []entry) bool {
		if trials++; trials > maxTrials || r.plain(in, trial) != nil {
			return false
		}
		candidates := slices.Concat(kept, group)
		restore(reflect.ValueOf(trial).Elem(), r.to.hints(in), candidates)
		now, err := r.lostSafely(in, trial)
		if !harmless(now, err) {
			return false
		}
		*out, lost, kept = *trial, now, candidates
		return true
	}
	// sift keeps the sound entries of a group that has a bad one.
	var sift func(group []entry)
	sift = func(group []entry) {
		half := middle(group)
		if half == 0 {
			return
		}
		if passes(group[:half]) {
			sift(group[half:])
			return
		}
		if sift(group[:half]); !passes(group[half:]) {
			sift(group[half:])
		}
	}
	if sift(restored); trials > maxTrials {
		return nil, errTooManyBadEntries
	}
	return lost, nil
}

// middle returns where to halve sorted entries. It keeps those of a hidden item
// together if it can, since half an item might no longer be hidden.
func middle(entries []entry) int {
	half := len(entries) / 2
	for start := 0; start < half; start++ {
		if _, isItem := entries[start].position(); !isItem {
			continue
		}
		end := start + 1
		for end < len(entries) && strings.HasPrefix(entries[end].path, entries[start].path+"/") {
			end++
		}
		switch {
		case end <= half:
		case start > 0:
			return start
		case end < len(entries):
			return end
		}
	}
	return half
}
