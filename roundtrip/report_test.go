package roundtrip

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
)

type recorder struct{ logs, errors []string }

func (*recorder) Helper() {}

func (r *recorder) Logf(format string, args ...any) {
	r.logs = append(r.logs, fmt.Sprintf(format, args...))
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestWhatFailsAndWhatIsLogged(t *testing.T) {
	r := &report{err: errors.New("unused"), notes: []string{"skipped conversion"}}
	for _, f := range []Fault{Dropped, Added, Changed, Aliased, Failed, Respelled, Foreign} {
		r.findings = append(r.findings, graded{Finding: Finding{Fault: f}})
	}
	r.findings = append(r.findings, graded{Finding: Finding{Fault: Invalid}, severity: compare.Hazard},
		graded{Finding: Finding{Fault: Undecodable, Got: "too large"}, severity: compare.Note})
	var got, strict recorder
	r.print(&got)
	for _, want := range []string{"skipped", "Respelled", "Foreign", "Undecodable"} {
		if len(got.errors) != 7 || !strings.Contains(strings.Join(got.logs, "\n"), want) {
			t.Errorf("want 7 errors and a log with %q; got the errors %q and the logs %q", want, got.errors, got.logs)
		}
	}
	r.strict = true
	if r.print(&strict); len(strict.errors) != 7 || !strings.Contains(strings.Join(strict.logs, "\n"), "too large") {
		t.Errorf("under Strict, got the errors %q and the logs %q", strict.errors, strict.logs)
	}
}
