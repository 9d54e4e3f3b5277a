// Package jsonedit changes JSON text as little as it can, so that what a Go type
// does not know, omits or spells otherwise stays as it is.
//
// [Rewrite] takes the change from two Go values, and [Replay] from the JSON that
// a Go value was encoded to.
package jsonedit

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
)

// Replay returns stored with the changes of a client that decoded it into a t,
// edited that, and encoded it as sent. What the client no longer sends is removed.
// A changed value that stored lacks is taken whole from sent.
func Replay(stored, sent []byte, t reflect.Type) ([]byte, error) {
	base, err := reencode(stored, t)
	if err != nil {
		return nil, err
	}
	want, err := reencode(sent, t)
	if err != nil {
		return nil, err
	}
	root := rootOf(stored, t)
	out := replayer{}.value(stored, base, sent, root)
	if got, err := reencode(out, t); err != nil || !equal(got, want) {
		// Some type's decoder reads its parts otherwise than its encoder writes them.
		out = replayer{wholeIfSelfCoded: true}.value(stored, base, sent, root)
	}
	return out, nil
}

func reencode(text []byte, t reflect.Type) ([]byte, error) {
	v := reflect.New(t).Interface()
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, v); err != nil {
		return nil, err
	}
	return json.Marshal(v)
}

type replayer struct{ wholeIfSelfCoded bool }

// value returns stored, which the Go type encodes as base, changed as base was to
// give sent. Stored and base are nil where they lack the value.
func (r replayer) value(stored, base, sent []byte, at place) []byte {
	if bytes.Equal(base, sent) {
		return stored
	}
	// A list with its own encoding may have its items in another order than stored.
	whole := (r.wholeIfSelfCoded || at.is(reflect.Slice)) && at.goType != nil && CodesItself(at.goType)
	switch {
	case whole:
	case jsonscan.IsObject(stored) && jsonscan.IsObject(sent):
		return r.object(stored, base, sent, at)
	case jsonscan.IsList(stored) && jsonscan.IsList(base) && jsonscan.IsList(sent):
		return r.list(stored, base, sent, at)
	}
	if equal(base, sent) {
		return stored
	}
	return sent
}

func (r replayer) object(stored, base, sent []byte, at place) []byte {
	out, old, now := parseObject(stored), parseObject(base), parseObject(sent)
	for _, name := range old.names {
		if now.values[name] == nil {
			out.remove(name)
		}
	}
	for _, name := range now.names {
		if value := r.value(out.values[name], old.values[name], now.values[name], at.member(name)); value != nil {
			out.set(name, value)
		}
	}
	return out.encode()
}

func (r replayer) list(stored, base, sent []byte, at place) []byte {
	items, old, now := jsonscan.Items(stored), jsonscan.Items(base), jsonscan.Items(sent)
	if len(items) != len(old) {
		return sent
	}
	for i, origin := range align(items, old, now, at.listKeys()) {
		if origin >= 0 {
			now[i] = r.value(items[origin], old[origin], now[i], at.item())
		}
	}
	return encodeList(now)
}

// With returns a JSON object with one member set.
func With(object []byte, name string, value []byte) []byte {
	o := parseObject(object)
	o.set(name, value)
	return o.encode()
}

// EncodesItself reports whether the JSON of a type is not that of its parts.
func EncodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// CodesItself reports whether a type has its own encoder or its own decoder.
func CodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return EncodesItself(t) || p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
