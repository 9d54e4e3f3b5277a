package roundtrip

import (
	"errors"
	"fmt"
	"strings"
	"testing"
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
		r.findings = append(r.findings, Finding{Fault: f})
	}
	var got recorder
	r.print(&got)
	logs := strings.Join(got.logs, "\n")
	if len(got.errors) != 6 || !strings.Contains(logs, "skipped") || !strings.Contains(logs, "Respelled") || !strings.Contains(logs, "Foreign") {
		t.Errorf("got the errors %q and the logs %q", got.errors, got.logs)
	}
}
