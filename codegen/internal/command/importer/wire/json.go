package wire

import (
	"bytes"
	"encoding/json"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// JSON is a free-form value. Its zero value is null.
type JSON struct {
	// Raw is JSON text, or nil for null.
	Raw []byte
}

// NewJSON returns the JSON encoding of v.
func NewJSON(v any) (JSON, error) {
	var j JSON
	data, err := json.Marshal(v)
	if err == nil {
		err = j.UnmarshalJSON(data)
	}
	return j, err
}

// Decode stores the value in v, keeping integers exact.
func (j JSON) Decode(v any) error { return kjson.Unmarshal([]byte(j.String()), v) }

// String returns the JSON text.
func (j JSON) String() string {
	if len(j.Raw) == 0 {
		return "null"
	}
	return string(j.Raw)
}

// MarshalJSON implements json.Marshaler.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j.String()), nil }

// UnmarshalJSON implements json.Unmarshaler. It sorts the keys and drops white
// space, so that equal values have equal text. Numbers keep their spelling.
func (j *JSON) UnmarshalJSON(data []byte) error {
	var v any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&v)
	if j.Raw = nil; err == nil && v != nil {
		j.Raw, err = json.Marshal(v)
	}
	return err
}
