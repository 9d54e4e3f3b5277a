package guard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"

	"github.com/nilsafe/nilsafe/internal/decodable"
	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/kinds"
)

// write sends the stored object with just the client's changes, in place of the
// client's whole object.
func (t *transport) write(req *http.Request, to target) (*http.Response, error) {
	gv, encoding := to.resource.GroupVersion(), mediaType(req.Header)
	customCBOR := encoding == runtime.ContentTypeCBOR && len(kinds.Custom(t.scheme, gv)) > 0
	if req.Body == nil || !customCBOR && encoding != runtime.ContentTypeJSON && encoding != "" {
		return t.next.RoundTrip(req)
	}
	sent, err := readAndClose(req.Body)
	if err != nil {
		return nil, fmt.Errorf("guard: read the request: %w", err)
	}
	if customCBOR && !t.isOtherKindInCBOR(sent, gv) {
		return nil, fmt.Errorf(
			"guard: an update of %s in CBOR cannot be guarded; set the rest.Config's ContentType to %s, "+
				"or send it unguarded with guard.Raw",
			to.resource.GroupResource(),
			runtime.ContentTypeJSON,
		)
	}
	kind, version := t.typeOfTyped(sent, gv), jsonscan.String(sent, "metadata", "resourceVersion")
	if kind == nil || version == "" {
		return t.send(req, sent)
	}

	resp, err := t.next.RoundTrip(getFor(req))
	if err != nil {
		return nil, err // as it is, for client-go to judge
	}
	if resp.StatusCode >= http.StatusMultipleChoices && resp.StatusCode != http.StatusNotFound {
		resp.Request = req
		return resp, nil
	}
	stored, err := readAndClose(resp.Body)
	switch {
	case err != nil:
		return nil, fmt.Errorf("guard: read the stored object: %w", err)
	case resp.StatusCode == http.StatusNotFound:
		return t.send(req, sent)
	case !json.Valid(stored) || jsonscan.Member(stored, "metadata", "resourceVersion") == nil:
		return nil, fmt.Errorf(
			"guard: read the stored object: the reply, with status %d, is no object in JSON",
			resp.StatusCode,
		)
	case jsonscan.String(stored, "metadata", "resourceVersion") != version:
		return t.send(req, sent) // for the server to answer with a conflict
	}
	merged, err := merge(stored, sent, kind, to)
	if err != nil {
		return nil, fmt.Errorf("guard: this update of %s was not sent: %w (a patch, or an update under guard.Raw, "+
			"is sent as it is)", to.name, err)
	}
	return t.send(req, merged)
}

func merge(stored, sent []byte, kind reflect.Type, to target) (merged []byte, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("the code of %s panicked", kind)
		}
		if err == nil {
			return
		}
		// A decoder's own error may quote a value.
		if fault := cmp.Or(decodable.Check(stored, kind), decodable.Check(sent, kind)); fault != nil {
			err = fault
		}
	}()
	if to.status {
		return jsonedit.ReplayStatus(stored, sent, kind)
	}
	return jsonedit.Replay(stored, sent, kind)
}

// typeOfTyped returns the Go type that a body was encoded from, or nil if that is
// none of the scheme's. TypeMeta declares kind before apiVersion, while an
// unstructured object sorts its keys. A type with its own encoder is known by
// writing the very same text.
func (t *transport) typeOfTyped(body []byte, gv schema.GroupVersion) reflect.Type {
	kind := kinds.GoType(t.scheme, gv.WithKind(jsonscan.String(body, "kind")))
	if kind == nil || jsonscan.String(body, "apiVersion") != gv.String() || !json.Valid(body) {
		return nil
	}
	for name := range jsonscan.Members(body) {
		if string(name) == "kind" {
			break
		}
		if string(name) == "apiVersion" && !isOwnEncoding(body, kind) {
			return nil
		}
	}
	return kind
}

func isOwnEncoding(body []byte, kind reflect.Type) bool {
	if !jsonedit.EncodesItself(kind) || decodable.Check(body, kind) != nil {
		return false
	}
	again, err := jsonedit.Reencode(body, kind)
	return err == nil && bytes.Equal(again, bytes.TrimSpace(body))
}

func (t *transport) isOtherKindInCBOR(body []byte, gv schema.GroupVersion) bool {
	var object map[string]any
	err := cbor.Unmarshal(body, &object)
	kind, _ := object["kind"].(string)
	return err == nil && !slices.Contains(kinds.Custom(t.scheme, gv), kind)
}

// getFor returns a GET of what put writes, by the same user.
func getFor(put *http.Request) *http.Request {
	get := put.Clone(put.Context())
	get.Method, get.URL.RawQuery = http.MethodGet, ""
	get.Body, get.GetBody, get.ContentLength, get.TransferEncoding = nil, nil, 0, nil
	if get.Header == nil {
		get.Header = http.Header{}
	}
	for _, name := range []string{"Content-Type", "Content-Length", "Accept-Encoding"} {
		get.Header.Del(name)
	}
	get.Header.Set("Accept", runtime.ContentTypeJSON)
	return get
}

// send sends a copy of req with another body, which a retry finds too.
func (t *transport) send(req *http.Request, body []byte) (*http.Response, error) {
	out := req.Clone(req.Context())
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	out.Header.Del("Content-Length")
	return t.next.RoundTrip(out)
}

var errTooLarge = fmt.Errorf("the JSON is larger than the limit of %d MiB", maxObjectSize>>20)

func readAndClose(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxObjectSize+1))
	if len(data) > maxObjectSize {
		return nil, errTooLarge
	}
	return data, err
}
