// Package agreement tests that what "nilsafe check" reads from types is what
// roundtrip.Check finds by running them.
package agreement

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	// These rules take CEL, which roundtrip does not evaluate.
	return slices.DeleteFunc(out.Findings, func(f finding) bool { return f.Rule == "refused-from-go" || f.Rule == "rule-reads-unset" })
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
	"undecodable":           {"json Undecodable", "json Failed"}, // the latter where an ordinary trial meets it
}

// disagreements lists the paths where only one of the two finds a loss, or
// where they find different ones.
func disagreements(t *testing.T, findings []finding, s *runtime.Scheme, crds string) (lines []string) {
	t.Helper()
	withCRDs := roundtrip.CRDs(os.DirFS(filepath.Dir(crds)), filepath.Base(crds))
	// A path may have one finding about decoding beside one about the rest.
	type slot struct {
		place    string
		decoding bool
	}
	slotOf := func(f roundtrip.Finding) slot {
		return slot{finding{Version: f.GVK.Version, Kind: f.GVK.Kind, Path: f.Path}.place(), f.Fault == roundtrip.Undecodable || f.Fault == roundtrip.Failed}
	}
	seen := map[slot][]roundtrip.Finding{}
	for _, f := range must(roundtrip.Check(s, withCRDs, roundtrip.Strict())) {
		if f.Stage == "json" || f.Stage == "prune" {
			seen[slotOf(f)] = append(seen[slotOf(f)], f)
		}
	}
	agreed, hasError := map[string]int{}, map[string]bool{}
	for _, f := range findings {
		at := slot{f.place(), f.Rule == "undecodable"}
		found, faults := seen[at], faultsOf(seen[at])
		delete(seen, at)
		hasError[at.place] = hasError[at.place] || f.Severity == "error"
		understated := f.Severity == "note" && !at.decoding && slices.ContainsFunc(faults, func(fault string) bool { return fault != "json Foreign" && fault != "json Respelled" })
		i := slices.IndexFunc(faults, func(fault string) bool { return slices.Contains(confirms[f.Rule], fault) })
		switch {
		case understated || i < 0:
			lines = append(lines, fmt.Sprintf("%s: check says %s, roundtrip %v", f.place(), f.Rule, faults))
		case found[i].Fault != roundtrip.Failed && remedyIn(f.Message) != remedyIn(found[i].Advice):
			lines = append(lines, fmt.Sprintf("%s: check advises %q, roundtrip %q", f.place(), f.Message, found[i].Advice))
		default:
			agreed[f.Severity]++
		}
	}
	for at, found := range seen {
		lines = append(lines, fmt.Sprintf("%s: check says nothing, roundtrip %v", at.place, found))
	}
	for _, f := range must(roundtrip.Check(s, withCRDs, roundtrip.AllowHarmlessZeros())) {
		if at := slotOf(f); f.Stage == "json" || f.Stage == "prune" {
			delete(hasError, at.place)
		}
	}
	for place, isError := range hasError {
		if isError {
			lines = append(lines, place+": check has an error, and AllowHarmlessZeros accepts it")
		}
	}
	t.Logf("agreed on %v; %d paths differ", agreed, len(lines))
	return slices.Sorted(slices.Values(lines))
}

func faultsOf(findings []roundtrip.Finding) (faults []string) {
	for _, f := range findings {
		faults = append(faults, f.Stage+" "+string(f.Fault))
	}
	return faults
}

// remedies match what either tool advises. The first that does counts, with its submatches.
var remedies = []*regexp.Regexp{
	regexp.MustCompile(`(?i)the server stores (.*), which (\S+) cannot decode`),
	regexp.MustCompile(`another module|Kubernetes' convention`),
	regexp.MustCompile(`IsZero accept only nil`),
	regexp.MustCompile(`(?:use|Make \S+ a) (\*[^ ,]+)`),
	regexp.MustCompile(`use omitzero alone|omitzero"., without omitempty`),
	regexp.MustCompile(`add omitempty|use omitempty alone|Tag \S+ .json:"\S*,omitempty"`),
	regexp.MustCompile(`(?:drop|Remove) nullable`),
}

func remedyIn(advice string) string {
	for i, remedy := range remedies {
		if m := remedy.FindStringSubmatch(advice); m != nil {
			return fmt.Sprint(i, m[1:])
		}
	}
	return ""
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
		if f.Rule == "undecodable" {
			if !v.Schema.MayStore(declared) || kjson.Unmarshal([]byte(f.Witness), object) == nil {
				lines = append(lines, fmt.Sprintf("%s: %s is illegal, or decodes", f.place(), f.Witness))
			}
			continue
		}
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
