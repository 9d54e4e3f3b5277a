// Package admit keeps an admission webhook from trapping objects.
//
// An object that was stored before a rule was added fails that rule on every
// update, even the one that removes its finalizer, so it can never be deleted.
// [Handler] lets that update through, and [Skip] lets an administrator name
// objects whose other updates pass too. Both work on the raw request, because a
// typed validator never sees an object that fails to decode.
//
// They bypass the wrapped webhook only: not the CRD's schema or CEL rules,
// admission policies, or other webhooks.
package admit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	kjson "sigs.k8s.io/json"
)

const (
	// maxBody is above two objects of the 3 MiB that the API server takes.
	maxBody = 16 << 20
	// readTimeout is the longest that the API server waits for a webhook.
	readTimeout = 30 * time.Second
)

// An Option changes what [Handler] does.
type Option interface{ apply(*handler) }

type optionFunc func(*handler)

func (f optionFunc) apply(h *handler) { f(h) }

// Skip allows updates of the listed objects although the webhook denies them or
// panics. The webhook still runs, and its reason becomes an admission warning.
// Create and delete are never skipped. The list is read on each request, so it
// may be filled later.
func Skip(list *SkipList) Option {
	return optionFunc(func(h *handler) { h.lists = append(h.lists, list) })
}

// OnSkip calls f, before the response is sent, for each update that [Skip]
// allowed. It is the place to record an event, and so is not called in a dry run.
func OnSkip(f func(ctx context.Context, request *admissionv1.AdmissionRequest, reason string)) Option {
	return optionFunc(func(h *handler) { h.onSkip = f })
}

// Handler wraps a validating or mutating webhook that serves AdmissionReview v1.
//
// An update that does nothing but remove finalizers from a terminating object is
// allowed, unchanged, without calling next. Every other request goes to next as
// it came, including one that is not an AdmissionReview.
//
// A body over 16 MiB gets status 413. Unless the server has a ReadTimeout, it must
// arrive within 30 seconds.
func Handler(next http.Handler, opts ...Option) http.Handler {
	h := &handler{next: next}
	for _, opt := range opts {
		opt.apply(h)
	}
	return h
}

type handler struct {
	next   http.Handler
	lists  []*SkipList
	onSkip func(context.Context, *admissionv1.AdmissionRequest, string)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(w, r)
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		http.Error(
			w,
			fmt.Sprintf("the request is over the limit of %d MiB", tooLarge.Limit>>20),
			http.StatusRequestEntityTooLarge,
		)
		return
	} else if err != nil {
		http.Error(w, "read the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))

	var review admissionv1.AdmissionReview
	if kjson.UnmarshalCaseSensitivePreserveInts(body, &review) != nil || review.Request == nil {
		h.next.ServeHTTP(w, r)
		return
	}
	verdict := unlisted
	for _, list := range h.lists {
		verdict = max(verdict, list.judge(review.Request))
	}
	switch {
	case review.Request.Operation == admissionv1.Update && onlyRemovesFinalizers(review.Request):
		allow(w, review, admissionv1.AdmissionResponse{})
	case verdict == listed:
		h.serveListed(w, r, review)
	case verdict == unclear:
		h.serveUnclear(w, r, review)
	default:
		h.next.ServeHTTP(w, r)
	}
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.ReadTimeout == 0 {
		// A wrapped writer may not support this, and then the server's own limits apply.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
}

func allow(w http.ResponseWriter, review admissionv1.AdmissionReview, response admissionv1.AdmissionResponse) {
	response.Allowed = true
	respond(w, review, response)
}

func respond(w http.ResponseWriter, review admissionv1.AdmissionReview, response admissionv1.AdmissionResponse) {
	response.UID = review.Request.UID
	review.Request, review.Response = nil, &response
	if review.APIVersion == "" {
		review.APIVersion = admissionv1.SchemeGroupVersion.String()
	}
	review.Kind = "AdmissionReview"
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // fails only if the caller has gone
}
