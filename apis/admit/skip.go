package admit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A SkipList is a set of namespaced objects, of any kind. Its zero value is
// empty, and a pointer to it is a flag.Value. It is safe for concurrent use.
type SkipList struct {
	mu      sync.RWMutex
	objects map[string]bool // by namespace/name
}

// Set adds a comma-separated list of name or namespace/name, where a bare name
// is in the namespace default. An empty value adds nothing, and neither does one
// with a faulty item.
func (l *SkipList) Set(value string) error {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	added := map[string]bool{}
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		namespace, name, qualified := strings.Cut(item, "/")
		if !qualified {
			namespace, name = metav1.NamespaceDefault, item
		}
		if name == "" || strings.ContainsAny(name, "/%*") || strings.ContainsFunc(name, unicode.IsSpace) ||
			len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("item %q is not a name or namespace/name", item)
		}
		added[namespace+"/"+name] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.Copy(added, l.objects)
	l.objects = added
	return nil
}

// String returns the objects, sorted, in a form that Set takes.
func (l *SkipList) String() string {
	if l == nil {
		return ""
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return strings.Join(slices.Sorted(maps.Keys(l.objects)), ",")
}

// Type describes the value in the help of spf13/pflag, which needs this method.
func (*SkipList) Type() string { return "names" }

// Has reports whether an object is listed.
func (l *SkipList) Has(namespace, name string) bool {
	if l == nil {
		return false
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.objects[namespace+"/"+name]
}

func (h *handler) listed(request *admissionv1.AdmissionRequest) bool {
	return slices.ContainsFunc(h.lists, func(l *SkipList) bool { return l.Has(request.Namespace, request.Name) })
}

// serveListed runs the webhook and turns its denial or panic into a warning.
func (h *handler) serveListed(w http.ResponseWriter, r *http.Request, review admissionv1.AdmissionReview) {
	rec := &recorder{header: http.Header{}}
	var reason string
	var response admissionv1.AdmissionResponse
	if p := rec.serve(h.next, r); p != nil {
		reason = fmt.Sprintf("panic: %v", p)
	} else if denial := rec.denial(); denial != nil {
		status := cmp.Or(denial.Result, &metav1.Status{})
		reason = cmp.Or(status.Message, string(status.Reason), "denied without a reason")
		response.Warnings, response.AuditAnnotations = denial.Warnings, denial.AuditAnnotations
	} else {
		maps.Copy(w.Header(), rec.header)
		w.WriteHeader(cmp.Or(rec.status, http.StatusOK))
		_, _ = rec.body.WriteTo(w) // fails only if the caller has gone
		return
	}

	request := review.Request
	response.Warnings = append(response.Warnings, warning(fmt.Sprintf("validation skipped for %s/%s: %s", request.Namespace, request.Name, reason)))
	if dryRun := request.DryRun != nil && *request.DryRun; h.onSkip != nil && !dryRun {
		h.onSkip(r.Context(), request, reason)
	}
	allow(w, review, response)
}

// warning makes text fit a warning, which the API server drops if it has control
// characters.
func warning(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
	return fmt.Sprintf("%.1024s", strings.Join(words, " "))
}

// A recorder holds a response back.
type recorder struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (rec *recorder) Header() http.Header { return rec.header }

func (rec *recorder) WriteHeader(status int) {
	if rec.status == 0 && status >= http.StatusOK {
		rec.status = status
	}
}

func (rec *recorder) Write(data []byte) (int, error) {
	rec.WriteHeader(http.StatusOK)
	return rec.body.Write(data)
}

// serve returns what the handler panicked with, if it did.
func (rec *recorder) serve(h http.Handler, r *http.Request) (panicked any) {
	defer func() { panicked = recover() }()
	h.ServeHTTP(rec, r)
	return nil
}

// denial returns nil for an approval, and for a response that is no verdict.
func (rec *recorder) denial() *admissionv1.AdmissionResponse {
	var review admissionv1.AdmissionReview
	if json.Unmarshal(rec.body.Bytes(), &review) != nil || review.Response == nil || review.Response.Allowed {
		return nil
	}
	return review.Response
}
