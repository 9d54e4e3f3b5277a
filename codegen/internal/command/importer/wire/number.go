package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// Number is a number as it was written. The API server stores integers that a
// float64 would round. The zero value is 0.
type Number struct {
	// Text is the number in JSON, or "" for 0.
	Text json.Number
}

// NewNumber returns v as a Number. NaN and the infinities fail when it is encoded.
func NewNumber[T int | int64 | float64](v T) Number {
	if v == 0 {
		return Number{}
	}
	text, err := json.Marshal(v)
	if err != nil {
		text = fmt.Append(nil, v)
	}
	return Number{json.Number(text)}
}

// Float64 returns the nearest float64.
func (n Number) Float64() float64 {
	f, _ := n.Text.Float64()
	return f
}

// Int64 returns the number, and whether it is written as an integer that fits.
func (n Number) Int64() (int64, bool) {
	i, err := json.Number(n.String()).Int64()
	return i, err == nil
}

// String returns the number in JSON.
func (n Number) String() string { return string(cmp.Or(n.Text, "0")) }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return json.Marshal(n.Text) }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	var f *float64
	if err := json.Unmarshal(data, &f); err != nil || f == nil {
		return err
	}
	if n.Text = json.Number(data); n.Text == "0" {
		n.Text = ""
	}
	return nil
}
