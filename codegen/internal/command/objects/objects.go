// Package objects finds out which findings concern the objects that someone really has.
package objects

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/big"
	"runtime"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Apply tries each finding on the objects at these paths. A finding that some
// meet names them; one that none meets becomes a note, if any of its kind
// were given. It keeps only each object's name, and one bit for each finding.
func Apply(report *finding.Report, paths []string, stdin io.Reader, line *progress.Line) error {
	t := &tally{
		report: report, byKind: map[schema.GroupKind][]int{}, met: make([]big.Int, len(report.Findings)),
		versions: map[schema.GroupKind][]string{},
	}
	for i, f := range report.Findings {
		if f.Probe != nil {
			kind := schema.GroupKind{Group: f.Probe.Group, Kind: f.Kind}
			t.byKind[kind] = append(t.byKind[kind], i)
		}
	}
	queue := make(chan []byte, 16)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for text := range queue {
				if object, ok := server.Decode(text).(map[string]any); ok {
					t.try(object)
				}
			}
		})
	}
	read := 0
	err := crdfile.EachObject(paths, stdin, func(text []byte) {
		if !bytes.Contains(text, []byte(`"kind"`)) {
			return
		}
		if queue <- text; read%1000 == 0 {
			line.Stepf("trying objects: %d", read)
		}
		read++
	})
	close(queue)
	workers.Wait()
	if err == nil {
		t.conclude()
	}
	return err
}

type tally struct {
	report *finding.Report
	byKind map[schema.GroupKind][]int // indexes of findings

	mu       sync.Mutex
	names    []string
	met      []big.Int // for each finding, a bit for each name
	versions map[schema.GroupKind][]string
}

func (t *tally) try(object map[string]any) {
	u := unstructured.Unstructured{Object: object}
	gvk := u.GroupVersionKind()
	if gvk.Kind == "" {
		return
	}
	var met []int
	read := map[finding.Schema]server.Value{nil: object}
	for _, i := range t.byKind[gvk.GroupKind()] {
		f := &t.report.Findings[i]
		if !f.Probe.AnyVersion && f.Version != gvk.Version {
			continue
		}
		if s := f.Probe.Schema; read[s] == nil {
			read[s] = s.Stored(object)
		}
		if f.Probe.Meets(finding.Object{Given: object, Read: read[f.Probe.Schema]}) {
			met = append(met, i)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.Objects++
	if kind := gvk.GroupKind(); !slices.Contains(t.versions[kind], gvk.Version) {
		t.versions[kind] = append(t.versions[kind], gvk.Version)
	}
	if len(met) > 0 {
		t.names = append(t.names,
			strings.TrimPrefix(u.GetNamespace()+"/"+cmp.Or(u.GetName(), u.GetGenerateName()), "/"))
	}
	for _, i := range met {
		t.met[i].SetBit(&t.met[i], len(t.names)-1, 1)
	}
}

func (t *tally) conclude() {
	t.report.TriedObjects = true
	for kind, indexes := range t.byKind {
		for _, i := range indexes {
			f, given := &t.report.Findings[i], t.versions[kind]
			switch {
			case t.met[i].Sign() != 0:
				f.Rule, f.Message = cmp.Or(f.Probe.Rule, f.Rule), cmp.Or(f.Probe.Message, f.Message)
				f.Objects = func() []string { return t.namesIn(&t.met[i]) }
			case len(given) == 0:
				t.report.Diags.Add(diag.Diagnostic{Severity: diag.Warning, Message: fmt.Sprintf(
					"--objects has no %s, so that kind's findings stand as they are", kind.Kind)})
			case f.Probe.AnyVersion || slices.Contains(given, f.Version):
				f.Minor, f.Message = true, f.Message+" (no given object meets it)"
			default:
				t.report.Diags.Add(diag.Diagnostic{Severity: diag.Warning, Message: fmt.Sprintf(
					"no %s is given as %s, so that version's findings stand as they are; "+
						"add the output of: kubectl get %s.%[2]s.%[4]s -A -o json",
					kind.Kind, f.Version, strings.ToLower(kind.Kind), kind.Group)})
			}
		}
	}
}

func (t *tally) namesIn(bits *big.Int) (names []string) {
	for i := range bits.BitLen() {
		if bits.Bit(i) == 1 {
			names = append(names, t.names[i])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
