package settings_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/nilsafe/nilsafe/apis/settings"
)

type memory struct {
	name  string
	held  values
	write func(m *memory, v values) error // nil stores them
}

func (m *memory) Name() string { return m.name }

func (m *memory) Read(context.Context, []string) (map[string]settings.Value, error) {
	out := map[string]settings.Value{}
	for key, text := range m.held {
		out[key] = settings.Value{Text: text}
	}
	return out, nil
}

func (m *memory) Write(_ context.Context, v values) error {
	if m.write != nil {
		return m.write(m, v)
	}
	maps.Copy(m.held, v)
	return nil
}

func TestSync(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	broken := errors.New("broken")
	replica := func(name string, write func(*memory, values) error) *memory {
		return &memory{name, values{"a": "1"}, write}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	report := settings.Sync(ctx, values{"a": "1", "b": ""},
		replica("deaf to ctx", func(*memory, values) error { <-release; return nil }),
		replica("panics", func(*memory, values) error { panic("oops") }),
		replica("fails", func(*memory, values) error { return broken }),
		replica("refuses", func(*memory, values) error { return &settings.RejectedError{Keys: []string{"b"}} }),
		replica("restarts", func(m *memory, v values) error { m.held = v; return nil }),
		replica("loses the answer", func(m *memory, v values) error { maps.Copy(m.held, v); return broken }),
		nil,
		replica("well", nil),
	)
	got := values{}
	for _, r := range report.Results {
		got[r.Replica] += " " + string(r.Outcome)
	}
	want := values{
		"deaf to ctx": " Unchanged Failed", "panics": " Unchanged Failed", "fails": " Unchanged Failed",
		"refuses": " Unchanged Rejected", "restarts": " Ignored Applied", "loses the answer": " Unchanged Applied",
		"replica 6": " Failed Failed", "well": " Unchanged Applied",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	err := report.Err()
	if !errors.Is(err, broken) || !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "replica 6: a, b: read: panic") {
		t.Errorf("got %v", err)
	}
}

func TestCondition(t *testing.T) {
	for _, tc := range []struct {
		write  func(*memory, values) error
		status metav1.ConditionStatus
		reason string
	}{
		{nil, metav1.ConditionTrue, "Synced"},
		{func(*memory, values) error { return nil }, metav1.ConditionFalse, "Ignored"},
	} {
		var replicas []settings.Replica
		for i := range 1000 {
			replicas = append(replicas, &memory{fmt.Sprint("réplica-", i), values{}, tc.write})
		}
		c := settings.Sync(t.Context(), values{"a": "1"}, replicas...).Condition("FlagsApplied", 7)
		if faults := validation.ValidateCondition(c, nil); len(faults) > 0 || c.Status != tc.status || c.Reason != tc.reason || c.ObservedGeneration != 7 {
			t.Errorf("got %.200v, %v", c, faults)
		}
	}
}
