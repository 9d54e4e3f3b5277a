package guard

import (
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/decodable"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/kinds"
	"github.com/nilsafe/nilsafe/internal/standin"
)

// maxDepth is what the JSON decoder takes, less the two levels of a list.
const maxDepth = 10000 - 2

// read puts a filter on the reply to a get, list or watch in JSON.
func (t *transport) read(req *http.Request, to target) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusOK || mediaType(resp.Header) != runtime.ContentTypeJSON {
		return resp, err
	}
	s := &stream{Closer: resp.Body, source: resp.Body}
	switch resp.Header.Get("Content-Encoding") {
	case "", "identity": // net/http has undone any compression that it asked for itself
	case "gzip":
		s.source, resp.Uncompressed = &gunzip{source: resp.Body}, true
		resp.Header.Del("Content-Encoding")
	default:
		return resp, nil
	}
	query := req.URL.Query()
	f := &filter{Guard: t.Guard, stream: s, view: view{resource: to.resource, namespace: to.namespace}}
	f.ledger, f.standIns = t.ledgerOf(req.URL.Host+to.prefix), standin.Asked(req.Context())
	if labels, fields := query.Get("labelSelector"), query.Get("fieldSelector"); labels+fields+to.name != "" {
		f.view.selector = labels + "&" + fields + "&" + to.name
	}
	flag := func(name string) (on bool) {
		values := query[name]
		_ = runtime.Convert_Slice_string_To_bool(&values, &on, nil) // as the server reads it; it cannot fail
		return on
	}
	switch {
	case to.watch || flag("watch"):
		s.step = (&watchFilter{filter: f, initial: flag("sendInitialEvents")}).event
	case to.name != "":
		s.step = f.single
	default:
		s.step = (&listFilter{filter: f}).open
	}
	resp.Body, resp.ContentLength = s, -1
	resp.Header.Del("Content-Length")
	return resp, nil
}

// A filter is what lists and watches share. All their objects have one kind.
type filter struct {
	*Guard
	*stream
	ledger   *ledger
	view     view
	standIns bool // the client asks for them

	gvk    schema.GroupVersionKind
	goType reflect.Type // nil until the first object
	listed []objectID   // those that it met while the ledger knew them
}

func (f *filter) isOwnVersion(apiVersion string) bool {
	return apiVersion == f.view.resource.GroupVersion().String()
}

// setKind reports whether the scheme has a Go type for the objects.
func (f *filter) setKind(kind string) bool {
	f.gvk = f.view.resource.GroupVersion().WithKind(kind)
	f.goType = kinds.GoType(f.scheme, f.gvk)
	return f.goType != nil
}

func (f *filter) identify(object []byte) (objectID, uint64) {
	id, version := objectID{gvk: f.gvk}, uint64(0)
	for name, value := range jsonscan.Members(jsonscan.Member(object, "metadata")) {
		switch string(name) {
		case "namespace":
			id.key.Namespace = jsonscan.String(value)
		case "name":
			id.key.Name = jsonscan.String(value)
		case "resourceVersion":
			version = parseVersion(value)
		}
	}
	return id, version
}

// parseVersion returns 0 for a resourceVersion that is no number.
func parseVersion(value []byte) uint64 {
	version, _ := strconv.ParseUint(jsonscan.String(value), 10, 64)
	return version
}

func (f *filter) check(object []byte) *decodable.Error {
	if f.depth > maxDepth {
		return &decodable.Error{Cause: fmt.Errorf("it is nested deeper than %d levels", maxDepth)}
	}
	return decodable.Check(object, f.goType)
}

// admit reports whether the client may have an object as it is. If not, it gets the
// stand-in, or nothing if that is nil.
func (f *filter) admit(object []byte, listing bool) (standIn []byte, ok bool) {
	fault := f.check(object)
	if fault == nil && f.ledger.isEmpty() {
		return nil, true
	}
	id, version := f.identify(object)
	if !f.onlyReports && f.ledger.saw(f.view, id, version, fault == nil) && listing {
		f.listed = append(f.listed, id)
	}
	if fault == nil {
		return nil, true
	}
	f.report(Withheld{f.gvk, id.key.Namespace, id.key.Name, fault.Path, fault})
	if f.standIns {
		return standin.For(object, fault.Error()), false
	}
	return nil, f.onlyReports
}

// single is the step for a reply that is one object.
func (f *filter) single() bool {
	object := f.value()
	if !f.isOwnVersion(jsonscan.String(object, "apiVersion")) || !f.setKind(jsonscan.String(object, "kind")) {
		return false
	}
	standIn, ok := f.admit(object, false)
	if !ok {
		f.replace(len(object), standIn)
	}
	return !ok
}

// A listFilter drops items from a list. Each of its steps names the next.
type listFilter struct {
	*filter
	listKind string
	metadata []byte
	hadItems bool
	passed   bool // an item
}

func (l *listFilter) open() bool {
	if !l.accept('{') {
		return false
	}
	l.step = l.member
	l.pass()
	return true
}

func (l *listFilter) member() bool {
	if l.accept('}') {
		if l.hadItems {
			l.ledger.listed(
				l.view,
				l.listed,
				parseVersion(jsonscan.Member(l.metadata, "resourceVersion")),
				jsonscan.String(l.metadata, "continue") == "",
			)
		}
		return false
	}
	l.accept(',')
	name := jsonscan.String(l.value())
	if !l.accept(':') {
		return false
	}
	if name == "items" && l.accept('[') {
		l.step, l.hadItems = l.item, true
		l.pass()
		return true
	}
	switch value := l.value(); {
	case value == nil, name == "apiVersion" && !l.isOwnVersion(jsonscan.String(value)): // such as a Table
		return false
	case name == "kind":
		l.listKind = jsonscan.String(value)
	case name == "metadata":
		l.metadata = append(l.metadata[:0], value...)
	}
	l.pass()
	return true
}

func (l *listFilter) item() bool {
	if l.accept(']') {
		l.step = l.member
		l.pass()
		return true
	}
	if l.accept(',') && !l.passed {
		l.drop()
	}
	size := len(l.value())
	if size == 0 || l.goType == nil && !l.findKind(l.buf[l.pos-size:l.pos]) {
		return false
	}
	switch standIn, ok := l.admit(l.buf[l.pos-size:l.pos], true); {
	case ok:
		l.pass()
	case standIn != nil:
		l.replace(size, standIn)
	default:
		l.drop()
		return true
	}
	l.passed = true
	return true
}

// findKind takes the kind from the first item. Items of built-in kinds have none,
// but there the list's comes first. Only where both fail is the whole list read ahead.
func (l *listFilter) findKind(item []byte) bool {
	if kind := jsonscan.String(item, "kind"); kind != "" {
		version := jsonscan.String(item, "apiVersion")
		return (version == "" || l.isOwnVersion(version)) && l.setKind(kind)
	}
	if l.listKind == "" {
		for l.fill() {
		}
		rest := jsonscan.At(l.buf[l.pos:])
		for rest.More() { // the other items
			rest.Value()
		}
		for rest.More() {
			if name, value := jsonscan.String(rest.Value()), rest.Value(); name == "kind" {
				l.listKind = jsonscan.String(value)
			}
		}
	}
	return l.setKind(strings.TrimSuffix(l.listKind, "List"))
}
