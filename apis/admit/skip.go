package admit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveUnclear runs the webhook, and adds to its denial why the skip list did not apply.
func (h *handler) serveUnclear(w http.ResponseWriter, r *http.Request, review admissionv1.AdmissionReview) {
	rec := &recorder{header: http.Header{}}
	h.next.ServeHTTP(rec, r)
	denial, request := rec.denial(), review.Request
	if denial == nil {
		rec.passTo(w)
		return
	}
	denial.Warnings = append(denial.Warnings, warning(fmt.Sprintf(
		"validation is not skipped, since the skip list serves several kinds; list this object as %s/%s/%s",
		request.Kind.Kind, request.Namespace, request.Name)))
	respond(w, review, *denial)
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
		rec.passTo(w)
		return
	}

	request := review.Request
	response.Warnings = append(
		response.Warnings,
		warning(fmt.Sprintf("validation skipped for %s/%s: %s", request.Namespace, request.Name, reason)),
	)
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

func (rec *recorder) passTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), rec.header)
	w.WriteHeader(cmp.Or(rec.status, http.StatusOK))
	_, _ = rec.body.WriteTo(w) // fails only if the caller has gone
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
