package guard

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nilsafe/nilsafe/internal/decodable"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/standin"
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

	other, ok := []byte(nil), true // what the client gets in place of the object
	switch eventType {
	case watch.Added, watch.Modified:
		other, ok = w.admit(object, w.initial)
	case watch.Deleted:
		other, ok = w.deleted(object)
	case watch.Bookmark:
		if w.initial && jsonscan.String(object, "metadata", "annotations",
			metav1.InitialEventsAnnotationKey) == "true" {
			_, version := w.identify(object)
			w.ledger.listed(w.view, w.listed, version, true)
			w.initial, w.listed = false, nil
		}
	}
	if ok {
		w.pass()
	} else if w.drop(); other != nil {
		w.out = fmt.Appendf(nil, `{"type":%q,"object":%s}`+"\n", eventType, other)
	}
	return true
}

// deleted is admit for a DELETED event, which passes with only its metadata if need be.
func (w *watchFilter) deleted(object []byte) (bare []byte, ok bool) {
	if w.onlyReports {
		return w.admit(object, false)
	}
	ok = w.check(object) == nil
	if ok && w.ledger.isEmpty() {
		return nil, true
	}
	id, version := w.identify(object)
	if w.ledger.deleted(w.view, id, version, ok); ok {
		return nil, true
	}
	bare = standin.Bare(object)
	if fault := decodable.Check(bare, w.goType); fault != nil {
		err := fmt.Errorf("its deletion is withheld too: %w", fault)
		w.report(Withheld{w.gvk, id.key.Namespace, id.key.Name, fault.Path, err})
		return nil, false
	}
	return bare, false
}
