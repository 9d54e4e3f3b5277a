package jsonedit

import (
	"bytes"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// An object is a JSON object that keeps the order and the text of its members.
type object struct {
	names  []string // may hold some that were removed
	values map[string][]byte
}

// parseObject takes valid JSON or nil. Anything but an object gives an empty one.
func parseObject(raw []byte) *object {
	o := &object{values: map[string][]byte{}}
	for name, value := range jsonscan.Members(raw) {
		o.set(string(name), value)
	}
	return o
}

func (o *object) set(name string, value []byte) {
	if o.values[name] == nil {
		o.names = append(o.names, name)
	}
	o.values[name] = value
}

func (o *object) remove(name string) { delete(o.values, name) }

func (o *object) encode() []byte {
	out := []byte("{")
	for _, name := range o.names {
		if value := o.values[name]; value != nil {
			if len(out) > 1 {
				out = append(out, ',')
			}
			out = append(append(append(out, jsontree.Text(name)...), ':'), value...)
		}
	}
	return append(out, '}')
}

func encodeList(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// equal reports whether two texts are the same JSON. Nil equals only nil.
func equal(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	if a == nil || b == nil {
		return false
	}
	x, errX := jsontree.Decode(a)
	y, errY := jsontree.Decode(b)
	return errX == nil && errY == nil && jsontree.Equal(x, y)
}
