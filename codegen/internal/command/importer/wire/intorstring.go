package wire

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// IntOrString is an integer or a string, such as a port or a quantity. Unlike
// apimachinery's, it holds 64 bits and changes no spelling. The zero value is 0.
type IntOrString struct {
	IsString bool
	Int      int64
	Str      string
}

// FromInt returns an IntOrString that holds i.
func FromInt(i int64) IntOrString { return IntOrString{Int: i} }

// FromString returns an IntOrString that holds s, even if that is a numeral.
func FromString(s string) IntOrString { return IntOrString{IsString: true, Str: s} }

// String returns the string or the integer's digits, as intstr.Parse and
// resource.ParseQuantity take them.
func (v IntOrString) String() string {
	if v.IsString {
		return v.Str
	}
	return strconv.FormatInt(v.Int, 10)
}

// MarshalJSON implements json.Marshaler.
func (v IntOrString) MarshalJSON() ([]byte, error) {
	if v.IsString {
		return json.Marshal(v.Str)
	}
	return json.Marshal(v.Int)
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *IntOrString) UnmarshalJSON(data []byte) error {
	if *v = (IntOrString{IsString: bytes.HasPrefix(data, []byte(`"`))}); v.IsString {
		return json.Unmarshal(data, &v.Str)
	}
	return json.Unmarshal(data, &v.Int)
}
