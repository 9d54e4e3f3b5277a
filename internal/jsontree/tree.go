// Package jsontree reads, writes, compares and addresses decoded JSON.
//
// A tree is made of nil, bool, string, int64, float64, []any and
// map[string]any, as in unstructured Kubernetes objects. A number that neither
// int64 nor float64 can stand for, such as 2^63, is kept as a json.Number.
package jsontree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/big"
	"slices"
	"strings"
)

// Decode parses one JSON value. Integers keep every digit.
func Decode(data []byte) (any, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		if errors.Is(err, io.EOF) {
			return nil, errors.New("no JSON value")
		}
		return nil, err
	}
	if len(bytes.Trim(data[dec.InputOffset():], " \t\r\n")) > 0 {
		return nil, errors.New("unexpected text after the JSON value")
	}
	return resolveNumbers(v), nil
}

func resolveNumbers(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for k, e := range v {
			if _, ok := e.(json.Number); ok {
				v[k] = resolveNumbers(e)
			} else {
				resolveNumbers(e)
			}
		}
	case []any:
		for i, e := range v {
			v[i] = resolveNumbers(e)
		}
	case json.Number:
		if !strings.ContainsAny(string(v), ".eE") {
			if i, err := v.Int64(); err == nil {
				return i
			}
		} else if f, err := v.Float64(); err == nil {
			return f
		}
	}
	return v
}

// Encode returns v as compact JSON, with map keys sorted and with <, > and &
// as they are. It takes any value that encoding/json takes.
func Encode(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Text is Encode for messages: what cannot be encoded becomes the reason why.
func Text(v any) string {
	data, err := Encode(v)
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return string(data)
}

// From returns the tree that encoding/json writes for a Go value.
func From(v any) (any, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// Clone returns a copy of the tree that shares no map or list with it.
func Clone(v any) any {
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for k, e := range v {
			out[k] = Clone(e)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, e := range v {
			out[i] = Clone(e)
		}
		return out
	}
	return v
}

// Equal reports whether two trees are the same JSON. Numbers compare by exact
// value, so 1 equals 1.0. Null, empty and absent all differ.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for k, x := range a {
			if y, ok := b[k]; !ok || !Equal(x, y) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for i := range a {
			if !Equal(a[i], b[i]) {
				return false
			}
		}
		return true
	case int64, float64, json.Number:
		if a == b {
			return true
		}
		x, y := exact(a), exact(b)
		return x != nil && y != nil && x.Cmp(y) == 0
	case nil, bool, string:
		return a == b
	}
	return false
}

// exact returns the value of a number, or nil for anything else, and for
// numbers beyond the range of float64, which are equal only if spelled alike.
func exact(v any) *big.Rat {
	switch v := v.(type) {
	case int64:
		return new(big.Rat).SetInt64(v)
	case float64:
		return new(big.Rat).SetFloat64(v)
	case json.Number:
		if _, err := v.Float64(); err == nil {
			r, _ := new(big.Rat).SetString(string(v))
			return r
		}
	}
	return nil
}

// IsZero reports whether v is null, false, 0, "", [] or {}.
func IsZero(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil || v == false || v == "" || v == int64(0) || v == float64(0)
}

// Contains reports whether one of the trees equals v.
func Contains(trees []any, v any) bool {
	return slices.ContainsFunc(trees, func(e any) bool { return Equal(e, v) })
}
