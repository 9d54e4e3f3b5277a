package lab

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Each trial has a token in its names, by which its children are known.
var tokenSyntax = regexp.MustCompile(`zq[a-p]{5}`)

func tokenOf(n int) string {
	token := []byte("zq")
	for shift := 16; shift >= 0; shift -= 4 {
		token = append(token, 'a'+byte(n>>shift&15))
	}
	return string(token)
}

// A trial is one resource and its children. The journal's lock guards all below resource.
type trial struct {
	token    string
	resource ref
	declared server.Value // the spec, as the server took it from us
	beside   []ref        // the other objects of the sample that are this trial's own

	written  map[ref]bool // true for a generated name
	contents map[string]uint64
	refused  map[string]Refusal
	restless map[string]bool
	panicked bool
	sinceWrite
}

// sinceWrite is what happened since the lab last wrote the resource.
type sinceWrite struct {
	answered, complained bool
	changes              map[string]int
	states               map[uint64]int
	mostChanges          int
	returned             bool // an object came back to a state that it had
	lastEvent            time.Time
	longestGap           time.Duration
}

// plain takes the token out of a text, so that all trials read alike.
func (t *trial) plain(text string) string {
	return strings.NewReplacer("-"+t.token, "", t.token, "").Replace(text)
}

func (l *Lab) forget(t *trial) {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	t.sinceWrite = sinceWrite{changes: map[string]int{}, states: map[uint64]int{}, lastEvent: time.Now()}
	clear(t.refused)
}

// create starts a trial: the sample's other objects, and the resource with this spec.
func (l *Lab) create(ctx context.Context, s *Subject, spec server.Value) (*trial, error) {
	l.Trials++
	t := &trial{
		token: tokenOf(l.Trials), written: map[ref]bool{}, contents: map[string]uint64{},
		refused: map[string]Refusal{}, restless: map[string]bool{},
	}
	obj, namespace := s.With(spec), cmp.Or(s.namespace, "effect-"+t.token)
	if !s.keepsName {
		obj.SetName(obj.GetName() + "-" + t.token)
	}
	objects := append(slices.Clone(s.Beside), obj)
	if s.Namespaced {
		home := ref{name: namespace}.empty()
		home.SetAPIVersion("v1")
		home.SetKind("Namespace")
		objects = append([]*unstructured.Unstructured{home}, objects...)
	}
	l.forget(t)
	l.journal.mu.Lock()
	if l.journal.trials[t.token] = t; s.serial {
		l.journal.only = t
	}
	l.journal.mu.Unlock()
	for i, o := range objects {
		o = o.DeepCopy()
		if s.Namespaced && (o.GetNamespace() == "" || o.GetNamespace() == s.Object.GetNamespace()) {
			o.SetNamespace(namespace) // the client drops it from what has no namespace
		} else if o.GetNamespace() == "" {
			o.SetNamespace(metav1.NamespaceDefault)
		}
		err := l.client.Create(ctx, o, client.FieldValidation(metav1.FieldValidationStrict))
		l.journal.mu.Lock()
		l.journal.secrets.note(o)
		l.journal.mu.Unlock()
		switch {
		case i == len(objects)-1:
			if err == nil {
				t.resource, t.declared = refOf(o), o.Object["spec"]
			}
			return t, err
		case client.IgnoreAlreadyExists(err) != nil:
			return t, &SampleError{o.GetKind() + " " + o.GetName(), err}
		case strings.Contains(o.GetNamespace(), t.token):
			t.beside = append(t.beside, refOf(o))
		}
	}
	return t, nil
}

// update replaces the spec, and leaves what the operator keeps in the metadata.
func (l *Lab) update(ctx context.Context, t *trial, spec server.Value) error {
	l.forget(t)
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	return retry.RetryOnConflict(backoff, func() error {
		obj := t.resource.empty()
		if err := l.client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
		if obj.Object["spec"] = spec; spec == nil {
			delete(obj.Object, "spec")
		}
		err := l.client.Update(ctx, obj)
		t.declared = obj.Object["spec"]
		return err
	})
}

// remove deletes all that is a trial's, without asking the operator.
func (l *Lab) remove(ctx context.Context, t *trial) error {
	l.journal.mu.Lock()
	l.journal.trials[t.token], l.journal.only = nil, nil
	refs := slices.Concat([]ref{t.resource}, t.beside, slices.Collect(maps.Keys(t.written)))
	l.journal.mu.Unlock()
	noFinalizers := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	for _, r := range refs {
		if r.name == "" || r.kind.Kind == "Namespace" || r.kind.Kind == "CustomResourceDefinition" {
			continue // no controller would finish the first, and others may need the second
		}
		obj := r.empty()
		err := l.client.Delete(ctx, obj, client.GracePeriodSeconds(0))
		if err == nil && (r == t.resource || len(obj.GetFinalizers()) > 0) {
			err = l.client.Patch(ctx, r.empty(), noFinalizers)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// A State is what the operator has made of one spec. No token is in it.
type State struct {
	Children []*unstructured.Unstructured
	Status   server.Value
	// Declared is the spec as it was written, and Stored as the operator left it.
	Declared, Stored server.Value
	Refused          []Refusal
	// Restless names the objects that never settle. Busy says that some may not.
	Restless []string
	Busy     bool
	// Complained says that the operator logged an error.
	Complained bool
	RunsPods   bool
}

func (l *Lab) observe(ctx context.Context, s *Subject, t *trial) (*State, error) {
	l.journal.mu.Lock()
	state := &State{
		Declared: t.declared, Restless: slices.Sorted(maps.Keys(t.restless)), Complained: t.complained,
		Busy: t.returned || t.mostChanges > s.usualChanges+3,
	}
	for _, key := range slices.Sorted(maps.Keys(t.refused)) {
		state.Refused = append(state.Refused, t.refused[key])
	}
	refs := maps.Clone(t.written)
	l.journal.mu.Unlock()

	refs[t.resource] = false
	gone := map[string]bool{}
	for r := range refs {
		obj := r.empty()
		err := l.client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		switch {
		case client.IgnoreNotFound(err) != nil:
			return nil, err
		case r.kind.GroupKind() == t.resource.kind.GroupKind() && r.name == t.resource.name:
			if r == t.resource {
				state.Stored, state.Status = obj.Object["spec"], t.plainObject(obj).Object["status"]
			}
		case err != nil || obj.GetDeletionTimestamp() != nil:
			gone[t.plain(r.kind.Kind+"/"+r.name)] = true
		default:
			state.Children = append(state.Children, t.plainObject(obj))
		}
	}
	state.Children = withoutGarbage(state.Children, gone)
	state.RunsPods = slices.ContainsFunc(state.Children, func(child *unstructured.Unstructured) bool {
		return isWorkload(child) && child.GetKind() != "PersistentVolumeClaim"
	})
	return state, nil
}

// withoutGarbage does the garbage collector's work, which the server lacks.
func withoutGarbage(children []*unstructured.Unstructured, gone map[string]bool) []*unstructured.Unstructured {
	for before := -1; before != len(children); {
		before = len(children)
		children = slices.DeleteFunc(children, func(child *unstructured.Unstructured) bool {
			owners := child.GetOwnerReferences()
			lives := func(o metav1.OwnerReference) bool { return !gone[o.Kind+"/"+o.Name] }
			if len(owners) == 0 || slices.ContainsFunc(owners, lives) {
				return false
			}
			gone[child.GetKind()+"/"+child.GetName()] = true
			return true
		})
	}
	return children
}

// plainObject also decodes a Secret's data, which may hold the token.
func (t *trial) plainObject(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj.SetManagedFields(nil)
	if data := secretData(obj); data != nil {
		_ = unstructured.SetNestedStringMap(obj.Object, data, "data") // it fails only below the top
	}
	content, _ := server.Decode([]byte(t.plain(server.JSON(obj.Object)))).(map[string]any)
	return &unstructured.Unstructured{Object: content}
}

// DryRun returns what the server would make of a child, or nil if it refuses it.
func (l *Lab) DryRun(ctx context.Context, child *unstructured.Unstructured) *unstructured.Unstructured {
	child = child.DeepCopy()
	child.SetResourceVersion("")
	child.SetName("dry-run")
	if child.GetKind() == "Service" {
		unstructured.RemoveNestedField(child.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(child.Object, "spec", "clusterIPs")
	}
	if l.client.Create(ctx, child, client.DryRunAll) != nil {
		return nil
	}
	return child
}
