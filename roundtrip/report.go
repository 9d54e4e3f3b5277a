package roundtrip

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

// A report is the outcome of one examination of a scheme.
type report struct {
	findings []graded
	strict   bool
	notes    []string // how much was tried, and what was skipped
	err      error
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *report) noteSkipped(gvk schema.GroupVersionKind, skipped []fieldtree.Skip) {
	const maxPaths = 5
	byReason := map[string][]string{}
	for _, s := range skipped {
		byReason[s.What] = append(byReason[s.What], s.Path.Pattern())
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		paths := slices.Compact(byReason[reason])
		list := strings.Join(paths[:min(len(paths), maxPaths)], ", ")
		if len(paths) > maxPaths {
			list += fmt.Sprintf(" and %d more", len(paths)-maxPaths)
		}
		r.note("%s: skipped %s", label(gvk), strings.TrimSuffix(reason+": "+list, ": "))
	}
}

func (r *report) fails(f graded) bool {
	if f.severity == compare.ByFault {
		return !compare.Fault(f.Fault).Harmless()
	}
	return f.severity != compare.Note
}

// A testLogger is the part of [testing.TB] that a report is printed to.
type testLogger interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
}

// maxLogged bounds the harmless findings listed: a pod template has hundreds.
const maxLogged = 20

func (r *report) print(t testLogger) {
	t.Helper()
	for _, note := range r.notes {
		t.Logf("%s", note)
	}
	harmless := 0
	for _, f := range r.findings {
		switch {
		case r.fails(f):
			t.Errorf("%s", f)
		case r.strict && f.severity == compare.Note:
			t.Logf("%s", f)
		default:
			if harmless++; harmless <= maxLogged {
				t.Logf("%s", f.headline())
			}
		}
	}
	if harmless > maxLogged {
		t.Logf("and %d more that do not fail; roundtrip.Check with Strict returns them all", harmless-maxLogged)
	}
	if r.err != nil {
		t.Errorf("%v", r.err)
	}
}
