package guard

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
)

// A watchFilter drops events from a watch.
type watchFilter struct {
	*filter
	initial bool // the events so far stand for a list
}

func (w *watchFilter) event() bool {
	if w.pos == len(w.buf) {
		return w.fill()
	}
	if jsonscan.IsSpace(w.buf[w.pos]) { // the line break that ends an event must not wait for the next
		w.pos++
		w.pass()
		return true
	}
	var eventType watch.EventType
	var object []byte
	for name, value := range jsonscan.Members(w.value()) {
		switch string(name) {
		case "type":
			eventType = watch.EventType(jsonscan.Unquote(value))
		case "object":
			object = value
		}
	}
	if object == nil || eventType != watch.Error && w.goType == nil &&
		(!w.isOwnVersion(jsonscan.String(object, "apiVersion")) || !w.setKind(jsonscan.String(object, "kind"))) {
		return false
	}
	if w.pos < len(w.buf) && w.buf[w.pos] == '\n' {
		w.pos++
	}

	switch eventType {
	case watch.Added, watch.Modified:
		if !w.admit(object, w.initial) {
			w.drop()
		}
	case watch.Deleted:
		if !w.deleted(object) {
			w.drop()
			return true
		}
	case watch.Bookmark:
		if w.initial && jsonscan.String(object, "metadata", "annotations", metav1.InitialEventsAnnotationKey) == "true" {
			_, version := w.identify(object)
			w.ledger.listed(w.view, w.listed, version, true)
			w.initial, w.listed = false, nil
		}
	}
	w.pass()
	return true
}

// deleted reports whether a DELETED event can pass as it is. If not, it sends one
// with only the metadata in its place.
func (w *watchFilter) deleted(object []byte) bool {
	_, err := w.decodes(object)
	if err == nil && w.ledger.isEmpty() {
		return true
	}
	id, version := w.identify(object)
	w.ledger.deleted(w.view, id, version, err == nil)
	if err == nil {
		return true
	}
	bare := fmt.Appendf(nil, `{"apiVersion":%s,"kind":%s,"metadata":%s}`,
		jsonscan.Member(object, "apiVersion"), jsonscan.Member(object, "kind"), jsonscan.Member(object, "metadata"))
	if path, err := decodes(bare, w.goType); err != nil {
		w.report(Withheld{w.gvk, id.key.Namespace, id.key.Name, path, fmt.Errorf("its deletion is withheld too: %w", err)})
	} else {
		w.out = fmt.Appendf(nil, `{"type":"DELETED","object":%s}`+"\n", bare)
	}
	return false
}
