// Package agreement tests that what "nilsafe check" reads from types is what
// roundtrip.Check finds by running them.
package agreement

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip"
)

type finding struct {
	Rule, Severity, Kind, Version, Path, File, Witness, Message string
	Line                                                        int
}

func (f finding) place() string { return f.Version + " " + f.Kind + " " + f.Path }

// check runs the command in dir.
func check(t *testing.T, dir string, args ...string) []finding {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(nilsafe, append([]string{"check", "--format", "json"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	text, err := cmd.Output()
	var out struct{ Findings []finding }
	if json.Unmarshal(text, &out) != nil {
		t.Fatalf("nilsafe check %s: %v\n%s", args, err, &stderr)
	}
	// These rules are about what the server refuses or Go cannot decode, and not about what a round trip changes.
	return slices.DeleteFunc(out.Findings, func(f finding) bool {
		return f.Rule == "undecodable" || f.Rule == "refused-from-go" || f.Rule == "rule-reads-unset"
	})
}

// confirms gives, for each rule, what the experiment must find at that path.
var confirms = map[string][]string{
	"default-replaces-zero": {"json Changed"},
	"zero-replaces-default": {"json Changed"},
	"required-zero-dropped": {"json Dropped"},
	"not-in-go":             {"json Dropped"},
	"not-in-crd":            {"prune Dropped"},
	"zero-dropped":          {"json Dropped"},
	"unset-written":         {"json Added", "json Changed"}, // the latter for a null that becomes a zero
	"foreign":               {"json Foreign"},
	"respelled":             {"json Respelled"},
}

// disagreements lists the paths where only one of the two finds a loss, or
// where they find different ones.
func disagreements(t *testing.T, findings []finding, s *runtime.Scheme, crds string) (lines []string) {
	t.Helper()
	found, err := roundtrip.Check(s, roundtrip.CRDs(os.DirFS(filepath.Dir(crds)), filepath.Base(crds)))
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string][]string{}
	for _, f := range found {
		// A type that cannot decode a value has no rule.
		if (f.Stage == "json" || f.Stage == "prune") && f.Fault != roundtrip.Failed {
			place := finding{Version: f.GVK.Version, Kind: f.GVK.Kind, Path: f.Path}.place()
			seen[place] = append(seen[place], f.Stage+" "+string(f.Fault))
		}
	}
	agreed := map[string]int{}
	for _, f := range findings {
		faults := seen[f.place()]
		delete(seen, f.place())
		understated := f.Severity == "note" && slices.ContainsFunc(faults, func(fault string) bool { return fault != "json Foreign" && fault != "json Respelled" })
		if understated || !slices.ContainsFunc(confirms[f.Rule], func(fault string) bool { return slices.Contains(faults, fault) }) {
			lines = append(lines, fmt.Sprintf("%s: check says %s, roundtrip %v", f.place(), f.Rule, faults))
		} else {
			agreed[f.Severity]++
		}
	}
	for _, place := range slices.Sorted(maps.Keys(seen)) {
		lines = append(lines, fmt.Sprintf("%s: check says nothing, roundtrip %v", place, seen[place]))
	}
	t.Logf("agreed on %v; %d paths differ", agreed, len(lines))
	return lines
}

// badWitnesses lists the findings whose witness the schema refuses, or which
// survives a typed write.
func badWitnesses(t *testing.T, findings []finding, s *runtime.Scheme, crds string) (lines []string) {
	t.Helper()
	versions := map[string]crd.Version{}
	names, _ := filepath.Glob(crds)
	for _, name := range names {
		for _, v := range must(crd.ReadCRDs(name, must(os.ReadFile(name)))) {
			versions[v.Name+v.Kind] = v
		}
	}
	for _, f := range findings {
		v := versions[f.Version+f.Kind]
		declared := must(jsontree.Decode([]byte(f.Witness)))
		object := must(s.New(schema.GroupVersionKind{Group: v.Group, Version: v.Name, Kind: v.Kind}))
		err := v.Schema.Validate(v.Schema.Defaulted(declared))
		if err == nil {
			err = kjson.Unmarshal([]byte(f.Witness), object)
		}
		if err != nil {
			lines = append(lines, fmt.Sprintf("%s: %s: %v", f.place(), f.Witness, err))
			continue
		}
		stored := must(jsontree.From(object))
		v.Schema.Prune(stored)
		if !slices.ContainsFunc(jsontree.Diff(declared, stored), func(d jsontree.Difference) bool { return onPath(d.Path, f.Path) }) {
			lines = append(lines, fmt.Sprintf("%s: %s survives", f.place(), f.Witness))
		}
	}
	return lines
}

// onPath reports whether p leads to, or through, a path of a witness.
func onPath(p jsontree.Path, pattern string) bool {
	p = slices.Clone(p)
	for i, step := range p {
		if step.Name == "k1" {
			p[i] = jsontree.Key(step.Name)
		}
	}
	return isAtOrBelow(p.Pattern(), pattern) || isAtOrBelow(pattern, p.Pattern())
}

func isAtOrBelow(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (parent == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func TestPathsCompareStepByStep(t *testing.T) {
	for pattern, want := range map[string]bool{
		"spec": true, "spec.port": true, "spec.port.name": true, "spec.port[*]": true,
		"spec.ports": false, "spec.por": false, "status": false,
	} {
		if got := onPath(jsontree.Fields("spec", "port"), pattern); got != want {
			t.Errorf("spec.port and %s: got %v", pattern, got)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
