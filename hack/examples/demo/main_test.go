package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/internal/shared"
)

func TestTheReadmeShowsTheOutput(t *testing.T) {
	var out strings.Builder
	if err := run(&out, "canary.yaml", sample); err != nil {
		t.Fatal(err)
	}
	readme, err := os.ReadFile(filepath.Join(shared.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.TrimSpace(out.String()); !strings.Contains(string(readme), got) || strings.Count(got, "lost") != 4 {
		t.Errorf("the README lacks this, with four losses:\n%s", got)
	}
}

func TestEveryRealManifestRuns(t *testing.T) {
	for _, path := range append(shared.Glob(t, "flagger/v1beta1/*"), shared.Glob(t, "flagger/v1alpha3/*")...) {
		data, err := read(path)
		if err == nil {
			err = run(io.Discard, path, data)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestBadManifests(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"skipAnalysis: false", "skipAnalysis: maybe", "f:10: spec.skipAnalysis"},
		{"skipAnalysis: false", "skipAnalyses: false", `f:10: unknown field "spec.skipAnalyses"`},
		{"port: 8080", "port: 1.5", "f:12: spec.service.port"},
		{"port: 8080", "port: [", "f:"},
		{"kind: Canary", "kind: Parrot", "f:2: kind: Flagger has no Parrot"},
		{"flagger.app", "apps", "there is no Canary"},
		{"kind: Canary", "", "f:1: apiVersion and kind"},
	} {
		var out strings.Builder
		err := run(&out, "f", []byte(strings.Replace(string(sample), c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) || out.Len() > 0 {
			t.Errorf("%s: got %v and %q, want %s", c.new, err, out.String(), c.want)
		}
	}
}
