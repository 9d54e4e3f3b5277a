package admit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A SkipList is a set of namespaced objects. Its zero value is empty, and a pointer
// to it is a flag.Value. It is safe for concurrent use.
//
// An entry means one kind. One that names none takes the kind of the first update
// that it matches, unless the list's handlers have served another kind by then.
type SkipList struct {
	mu      sync.Mutex
	entries map[string][]*entry // by namespace/name
	served  map[schema.GroupResource]bool
}

type entry struct {
	kind  schema.GroupKind      // as far as it is named
	bound *schema.GroupResource // what it has been taken to mean
}

var kindSyntax = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9.-]+)?$`)

// Set adds a comma-separated list of name, namespace/name or Kind/namespace/name,
// where a bare name is in the namespace default, and a Kind may end in .group.
// An empty value adds nothing, and neither does one with a faulty item.
func (l *SkipList) Set(value string) error {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	var added [][]string
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		parts := strings.Split(item, "/")
		if len(parts) < 3 {
			parts = append([]string{"", metav1.NamespaceDefault}[:3-len(parts)], parts...)
		} else if len(parts) > 3 || !kindSyntax.MatchString(parts[0]) {
			parts[2] = ""
		}
		if name := parts[2]; name == "" || strings.ContainsAny(name, "%*") ||
			strings.ContainsFunc(name, unicode.IsSpace) ||
			len(validation.IsDNS1123Label(parts[1])) > 0 {
			return fmt.Errorf("item %q is not a name, namespace/name or Kind/namespace/name", item)
		}
		added = append(added, parts)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries = map[string][]*entry{}
	}
	for _, parts := range added {
		key, kind := parts[1]+"/"+parts[2], schema.ParseGroupKind(parts[0])
		if !slices.ContainsFunc(l.entries[key], func(e *entry) bool { return e.kind == kind }) {
			l.entries[key] = append(l.entries[key], &entry{kind: kind})
		}
	}
	return nil
}

// String returns the objects, sorted, in a form that Set takes.
func (l *SkipList) String() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var items []string
	for key, entries := range l.entries {
		for _, e := range entries {
			items = append(items, strings.TrimPrefix(e.kind.String()+"/"+key, "/"))
		}
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}

// Type describes the value in the help of spf13/pflag, which needs this method.
func (*SkipList) Type() string { return "names" }

// Has reports whether an object of that name is listed, of whichever kind.
func (l *SkipList) Has(namespace, name string) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries[namespace+"/"+name]) > 0
}

// A listing is what a list says of a request.
type listing uint8

const (
	unlisted listing = iota
	unclear          // its name is listed, but maybe for another kind
	listed
)

// judge also notes the kind of the request, so it must see them all.
func (l *SkipList) judge(request *admissionv1.AdmissionRequest) (verdict listing) {
	if l == nil {
		return unlisted
	}
	// The resource stays the same on a subresource, whose kind may be Scale.
	resource := schema.GroupResource{
		Group:    cmp.Or(request.Resource.Group, request.Kind.Group),
		Resource: cmp.Or(request.Resource.Resource, request.Kind.Kind),
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.served == nil {
		l.served = map[schema.GroupResource]bool{}
	}
	if len(l.served) < 2 {
		l.served[resource] = true
	}
	if request.Operation != admissionv1.Update {
		return unlisted
	}
	for _, e := range l.entries[request.Namespace+"/"+request.Name] {
		named := e.kind.Kind == request.Kind.Kind && (e.kind.Group == "" || e.kind.Group == request.Kind.Group)
		if e.bound == nil && (e.kind.Empty() && len(l.served) == 1 || !e.kind.Empty() && named) {
			e.bound = &resource
		}
		if e.bound != nil && *e.bound == resource {
			return listed
		}
		if e.kind.Empty() {
			verdict = unclear
		}
	}
	return verdict
}
