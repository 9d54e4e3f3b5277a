package guard_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

var stored = lamp("x", 5, `"lit":false,"every":"120s","newer":"a"`)

// edited returns what a typed client sends after it has read stored.
func edited(edit func(*Lamp)) string {
	var l Lamp
	_ = json.Unmarshal([]byte(stored), &l)
	edit(&l)
	data, _ := json.Marshal(l)
	return string(data)
}

func addFinalizer(l *Lamp) { l.Finalizers = []string{"f"} }

// An exchange is one PUT through the guard, to a server that has one answer for a GET.
type exchange struct {
	path, contentType, sent string
	status                  int
	stored                  string

	gets     []*http.Request
	received []string
}

func (e *exchange) run(ctx context.Context, t *testing.T) (status int, err error) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPut, "https://127.0.0.1"+e.path, strings.NewReader(e.sent))
	req.Body = newBody(t, req.Body)
	req.Header = http.Header{"Content-Type": {e.contentType}, "Impersonate-User": {"u"}, "Accept": {"application/cbor"}}
	scheme := newScheme()
	scheme.AddKnownTypes(lamps, &Sorted{})
	resp, err := guard.Transport(scheme, nil)(roundTripper(func(got *http.Request) (*http.Response, error) {
		if got.Method == http.MethodGet {
			if e.gets = append(e.gets, got); e.status == 0 {
				return nil, io.ErrClosedPipe
			}
			return reply(t, e.status, strings.NewReader(e.stored)), nil
		}
		first, _ := io.ReadAll(got.Body)
		got.Body.Close()
		retry, _ := got.GetBody()
		if again, _ := io.ReadAll(retry); string(again) != string(first) || got.ContentLength != int64(len(first)) || got.URL.String() != req.URL.String() {
			t.Errorf("sent %s with length %d to %s, and would retry with %s", first, got.ContentLength, got.URL, again)
		}
		e.received = append(e.received, string(first))
		return reply(t, http.StatusOK, strings.NewReader("{}")), nil
	})).RoundTrip(req)
	if req.Method != http.MethodPut || req.ContentLength != int64(len(e.sent)) || len(req.Header) != 3 {
		t.Errorf("the caller's request was changed: %+v", req)
	}
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}

func TestWritesCarryJustTheChange(t *testing.T) {
	withStatus := func(status string) string { return strings.TrimSuffix(stored, "}") + `,"status":` + status + "}" }
	for _, tc := range []struct {
		name, path string
		edit       func(*Lamp)
		want       string
	}{
		{"a finalizer", "/x?dryRun=All", addFinalizer, strings.Replace(stored, `"5"`, `"5","finalizers":["f"]`, 1)},
		{"nothing", "/x", func(*Lamp) {}, stored},
		{"a removal", "/x", func(l *Lamp) { l.Spec.Every = nil }, strings.Replace(stored, `"every":"120s",`, "", 1)},
		{"a first status", "/x/status", func(l *Lamp) { l.Status.Phase = "New" }, withStatus(`{"phase":"New","replicas":0}`)},
		{"a first status of zeros", "/x/status", func(*Lamp) {}, withStatus(`{"replicas":0}`)},
	} {
		e := exchange{path: collection + tc.path, contentType: "application/json", sent: edited(tc.edit), status: http.StatusOK, stored: stored}
		if _, err := e.run(t.Context(), t); err != nil || !slices.Equal(e.received, []string{tc.want}) || len(e.gets) != 1 {
			t.Fatalf("%s:\n got %s, %v\nwant %s", tc.name, e.received, err, tc.want)
		}
		path, _, _ := strings.Cut(e.path, "?")
		if get := e.gets[0]; get.URL.RequestURI() != path || get.Header.Get("Impersonate-User") != "u" || get.Header.Get("Accept") != "application/json" || get.Body != nil {
			t.Errorf("%s: the GET is %+v", tc.name, get)
		}
	}
}

func TestWritesThatPassOrFail(t *testing.T) {
	inCBOR := func(apiVersion, kind string) string {
		data, _ := cbor.Marshal(map[string]any{"apiVersion": apiVersion, "kind": kind})
		return string(data)
	}
	const passes = ""
	for name, tc := range map[string]struct {
		change func(*exchange)
		gets   int
		want   string // the status or error
	}{
		"unstructured":       {func(e *exchange) { e.sent = lamp("x", 5, "") }, 0, passes},
		"no resourceVersion": {func(e *exchange) { e.sent = edited(func(l *Lamp) { l.ResourceVersion = "" }) }, 0, passes},
		"another kind":       {func(e *exchange) { e.sent = edited(func(l *Lamp) { l.Kind = "Torch" }) }, 0, passes},
		"a subresource":      {func(e *exchange) { e.path += "/scale" }, 0, passes},
		"no JSON":            {func(e *exchange) { e.sent = e.sent[:len(e.sent)-1] }, 0, passes},
		"protobuf":           {func(e *exchange) { e.contentType = "application/vnd.kubernetes.protobuf" }, 0, passes},
		"built-in CBOR": {func(e *exchange) {
			e.contentType, e.path, e.sent = "application/cbor", "/api/v1/namespaces/a", inCBOR("v1", "Namespace")
		}, 0, passes},
		"other CBOR":       {func(e *exchange) { e.contentType, e.sent = "application/cbor", inCBOR("example.com/v1", "Torch") }, 0, passes},
		"custom CBOR":      {func(e *exchange) { e.contentType, e.sent = "application/cbor", inCBOR("example.com/v1", "Lamp") }, 0, "ContentType to application/json"},
		"a stale version":  {func(e *exchange) { e.stored = lamp("x", 6, broken) }, 1, passes},
		"not found":        {func(e *exchange) { e.status = http.StatusNotFound }, 1, passes},
		"forbidden":        {func(e *exchange) { e.status = http.StatusForbidden }, 1, "Forbidden"},
		"throttled":        {func(e *exchange) { e.status = http.StatusTooManyRequests }, 1, "Too Many Requests"},
		"no connection":    {func(e *exchange) { e.status = 0 }, 1, io.ErrClosedPipe.Error()},
		"half a reply":     {func(e *exchange) { e.stored = stored[:len(stored)-9] }, 1, "no object in JSON"},
		"does not decode":  {func(e *exchange) { e.stored = lamp("x", 5, broken) }, 1, "spec.every has a value"},
		"a decoder panics": {func(e *exchange) { e.stored = lamp("x", 5, `"fuse":1`) }, 1, "spec.fuse has a value"},
	} {
		e := exchange{path: collection + "/x", contentType: "application/json", sent: edited(addFinalizer), status: http.StatusOK, stored: stored}
		tc.change(&e)
		status, err := e.run(t.Context(), t)
		if err == nil && status != http.StatusOK {
			err = errors.New(http.StatusText(status))
		}
		passed := err == nil && slices.Equal(e.received, []string{e.sent})
		failed := err != nil && len(e.received) == 0 && strings.Contains(err.Error(), tc.want)
		if len(e.gets) != tc.gets || tc.want == passes && !passed || tc.want != passes && !failed {
			t.Errorf("%s: %d GETs, sent %q, %v", name, len(e.gets), e.received, err)
		}
	}

	e := exchange{path: collection + "/x", contentType: "application/json", sent: edited(addFinalizer)}
	if _, err := e.run(guard.Raw(t.Context()), t); err != nil || !slices.Equal(e.received, []string{e.sent}) {
		t.Errorf("with Raw: sent %q, %v", e.received, err)
	}
}

// Sorted writes its keys as an unstructured object does.
type Sorted struct{ Lamp }

func (s Sorted) MarshalJSON() ([]byte, error) {
	tree, err := jsontree.From(s.Lamp)
	return []byte(jsontree.Text(tree)), err
}

func TestAKindWithItsOwnEncoderIsGuarded(t *testing.T) {
	e := exchange{path: collection + "/x", contentType: "application/json", status: http.StatusOK}
	e.stored = strings.Replace(stored, "Lamp", "Sorted", 1)
	var obj Sorted
	_ = json.Unmarshal([]byte(e.stored), &obj)
	e.sent = jsontree.Text(obj)
	if _, err := e.run(t.Context(), t); err != nil || !slices.Equal(e.received, []string{e.stored}) {
		t.Errorf("sent %q, %v", e.received, err)
	}
}
