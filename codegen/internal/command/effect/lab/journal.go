package lab

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A ref names an object.
type ref struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func refOf(obj *unstructured.Unstructured) ref {
	return ref{obj.GroupVersionKind(), obj.GetNamespace(), obj.GetName()}
}

func (r ref) empty() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(r.kind)
	obj.SetNamespace(r.namespace)
	obj.SetName(r.name)
	return obj
}

// A journal is what the operator has done, by the trial that it was done for.
type journal struct {
	mu     sync.Mutex
	trials map[string]*trial // by token; nil for one that has ended
	// only, if set, gets the writes that carry no token.
	only *trial
	// watched has the namespaces in which a resource is listed; "" stands for all.
	watched map[schema.GroupResource]map[string]bool
	// restless has the objects that never settle even under the sample.
	restless map[string]bool
	secrets  secrets

	requests, pending       int // pending counts those under way, and the nodes' work
	lastRequest, lastChange time.Time
	panicked                bool // and the log does not say for which trial
	workloads               chan ref
}

func newJournal() *journal {
	return &journal{
		trials: map[string]*trial{}, watched: map[schema.GroupResource]map[string]bool{},
		restless: map[string]bool{}, secrets: secrets{}, workloads: make(chan ref, 1<<14),
	}
}

// begin enters a request, and returns what enters its end.
func (j *journal) begin(info *request.RequestInfo) (end func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if resource := (schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}); info.Verb == "watch" ||
		info.Verb == "list" && !tokenSyntax.MatchString(info.Path) {
		if j.watched[resource] == nil {
			j.watched[resource] = map[string]bool{}
		}
		j.watched[resource][info.Namespace] = true
	}
	j.requests++
	j.pending++
	return j.done
}

func (j *journal) done() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending--
	j.lastRequest = time.Now()
}

func (j *journal) isSilent(d time.Duration) bool {
	return j.pending == 0 && time.Since(j.lastRequest) > d
}

// trialOf returns the trial whose token is in the first text that has one.
func (j *journal) trialOf(texts ...string) (t *trial, hasToken bool) {
	for _, text := range texts {
		for _, token := range tokenSyntax.FindAllString(text, -1) {
			if t, known := j.trials[token]; known {
				return t, true
			}
		}
	}
	return nil, false
}

// An object that changes this often, or comes back to one state this often, never settles.
const (
	mostChanges = 40
	mostReturns = 5
)

var contentSeed = maphash.MakeSeed()

func (j *journal) record(w write) {
	if w.result != nil && (w.result.GetName() == "" || w.result.GetAnnotations()[leaderAnnotation] != "") {
		w.result = nil // a review, a list, or a lock
		if w.Verb != "deletecollection" {
			return
		}
	}
	name, content, timeless := w.Name, "", ""
	if w.result != nil && w.Verb != "delete" {
		name, content = w.result.GetName(), contentOf(w.result)
		timeless = leaves.WithoutTimes(content)
	} else if w.status != nil && w.status.Details != nil {
		name = cmp.Or(name, w.status.Details.Name)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if w.result != nil {
		j.secrets.note(w.result)
	}
	t, hasToken := j.trialOf(name, w.Namespace, string(w.sent))
	if !hasToken {
		t = j.only
	}
	if t == nil {
		return
	}
	t.answered = true
	key := w.Resource + "/" + name
	switch {
	case w.code == http.StatusUnprocessableEntity || w.code == http.StatusBadRequest:
		t.refused[key] = refusalOf(w.status, w.Resource, t.plain(name))
		return
	case w.code >= http.StatusMultipleChoices:
		return
	}
	delete(t.refused, key)
	sum := maphash.String(contentSeed, content)
	if last, seen := t.contents[key]; seen && last == sum {
		return
	}
	t.contents[key] = sum
	if content != "" && w.Subresource == "" {
		t.written[refOf(w.result)] = w.result.GetGenerateName() != ""
		if isWorkload(w.result) && len(j.workloads) < cap(j.workloads) {
			j.pending++
			j.workloads <- refOf(w.result)
		}
	}
	if w.result != nil && w.result.GetGenerateName() != "" {
		key = w.Resource + "/" + w.result.GetGenerateName() // so that making one after another counts
	}
	if j.restless[t.plain(key)] || t.restless[t.plain(key)] {
		return
	}
	state := key + " " + timeless
	t.changes[key]++
	t.states[maphash.String(contentSeed, state)]++
	returns := t.states[maphash.String(contentSeed, state)] - 1
	if t.changes[key] >= mostChanges || returns >= mostReturns {
		t.restless[t.plain(key)] = true
	}
	t.mostChanges, t.returned = max(t.mostChanges, t.changes[key]), t.returned || returns > 0
	j.lastChange = time.Now()
	if returns == 0 && !t.lastEvent.IsZero() {
		t.longestGap = max(t.longestGap, j.lastChange.Sub(t.lastEvent))
	}
	t.lastEvent = j.lastChange
}

const leaderAnnotation = "control-plane.alpha.kubernetes.io/leader"

// contentOf returns what the operator decides of an object.
func contentOf(obj *unstructured.Unstructured) string {
	obj = obj.DeepCopy()
	for _, name := range []string{"resourceVersion", "managedFields", "generation", "uid"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", name)
	}
	if isWorkload(obj) {
		delete(obj.Object, "status")
	}
	return server.JSON(obj.Object)
}

// A Refusal is a write that the server found illegal.
type Refusal struct {
	Child string
	Paths []string
	// Taken says that a port or an address belongs to another trial.
	Taken bool
}

func (r Refusal) String() string {
	if len(r.Paths) == 0 {
		return r.Child
	}
	return r.Child + " at " + finding.Some(slices.Compact(slices.Clone(r.Paths)), 2)
}

func refusalOf(status *metav1.Status, resource, name string) Refusal {
	r := Refusal{Child: resource + " " + name}
	if status != nil && status.Details != nil {
		r.Child = cmp.Or(status.Details.Kind, resource) + " " + name
		for _, cause := range status.Details.Causes {
			r.Paths = append(r.Paths, cause.Field)
			r.Taken = r.Taken || strings.Contains(cause.Message, "already allocated")
		}
	}
	return r
}

var (
	panicLine = regexp.MustCompile(`(?i)observed a panic|\bpanic: |panicked at|recovered from (a )?panic`)
	errorLine = regexp.MustCompile(`(?i)\berror\b`)
	raceLine  = regexp.MustCompile(`has been modified|already exists`)
)

// logged enters a line of the operator's log.
func (j *journal) logged(line string) {
	panics := panicLine.MatchString(line)
	if !panics && (!errorLine.MatchString(line) || raceLine.MatchString(line)) {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch t, hasToken := j.trialOf(line); {
	case t != nil:
		t.complained, t.panicked = true, t.panicked || panics
	case !hasToken:
		j.panicked = j.panicked || panics
	}
}
