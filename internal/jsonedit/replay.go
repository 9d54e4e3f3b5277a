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
//
// It fails with an [UnsureError] rather than lose or move what t lacks in a list item.
func Replay(stored, sent []byte, t reflect.Type) ([]byte, error) {
	return replay(stored, sent, t, false)
}

// ReplayStatus is [Replay] for a write to the status, which is the client's own.
// It keeps each zero that was sent there, and takes an item in doubt for new.
func ReplayStatus(stored, sent []byte, t reflect.Type) ([]byte, error) {
	return replay(stored, sent, t, true)
}

func replay(stored, sent []byte, t reflect.Type, status bool) ([]byte, error) {
	base, err := Reencode(stored, t)
	if err != nil {
		return nil, err
	}
	want, err := Reencode(sent, t)
	if err != nil {
		return nil, err
	}
	root := rootOf(stored, t)
	out, err := replayer{status: status}.value(stored, base, sent, root)
	if err != nil {
		return nil, err
	}
	if got, err := Reencode(out, t); err != nil || !equal(got, want) {
		// Some type's decoder reads its parts otherwise than its encoder writes them.
		return replayer{status: status, wholeIfSelfCoded: true}.value(stored, base, sent, root)
	}
	return out, nil
}

// Reencode returns what a t encodes after it has decoded text.
func Reencode(text []byte, t reflect.Type) ([]byte, error) {
	v := reflect.New(t).Interface()
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, v); err != nil {
		return nil, err
	}
	return json.Marshal(v)
}

type replayer struct{ status, wholeIfSelfCoded bool }

// value returns stored, which the Go type encodes as base, changed as base was to
// give sent. Stored and base are nil where they lack the value.
func (r replayer) value(stored, base, sent []byte, at position) ([]byte, error) {
	keepZeros := r.status && (len(at.path) == 0 || at.path[0].Name == "status")
	switch {
	case keepZeros && (stored == nil || string(stored) == "null"):
		return sent, nil
	case !keepZeros && bytes.Equal(base, sent):
		return stored, nil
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
		return stored, nil
	}
	return sent, nil
}

func (r replayer) object(stored, base, sent []byte, at position) ([]byte, error) {
	out, old, now := parseObject(stored), parseObject(base), parseObject(sent)
	for _, name := range old.names {
		if now.values[name] == nil {
			out.remove(name)
		}
	}
	for _, name := range now.names {
		value, err := r.value(out.values[name], old.values[name], now.values[name], at.member(name))
		if err != nil {
			return nil, err
		}
		if value != nil {
			out.set(name, value)
		}
	}
	return out.encode(), nil
}

func (r replayer) list(stored, base, sent []byte, at position) ([]byte, error) {
	items, old, now := jsonscan.Items(stored), jsonscan.Items(base), jsonscan.Items(sent)
	if len(items) != len(old) {
		if equal(base, sent) {
			return stored, nil
		}
		return sent, nil
	}
	origins, err := align(items, old, now, at)
	if err != nil && !r.status {
		return nil, err
	}
	for i, origin := range origins {
		if origin < 0 {
			continue
		}
		if now[i], err = r.value(items[origin], old[origin], now[i], at.item(i)); err != nil {
			return nil, err
		}
	}
	return encodeList(now), nil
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

// DecodesItself reports whether a type has its own decoder.
func DecodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// CodesItself reports whether a type has its own encoder or its own decoder.
func CodesItself(t reflect.Type) bool { return EncodesItself(t) || DecodesItself(t) }
