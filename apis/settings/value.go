package settings

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// A Type says how a value that was read compares with the wanted text.
type Type uint8

// The types of a [Value].
const (
	// String compares byte for byte.
	String Type = iota
	// Bool takes 1, t, true, y, yes and 0, f, false, n, no, in any case.
	Bool
	// Number compares by amount, and integers exactly. They are decimal, even
	// with a leading 0, or hex with 0x. It is for settings that take fractions.
	Number
	// Integer is Number for settings that refuse a point or an exponent, so 300.0
	// is not 300.
	Integer
)

// A Value is a setting as a replica holds it.
type Value struct {
	Text string
	Type Type
}

// Equal reports whether want, read as v's type, is v.
func (v Value) Equal(want string) bool {
	if v.Text == want {
		return true
	}
	switch v.Type {
	case Bool:
		a, knownA := bools[strings.ToLower(v.Text)]
		b, knownB := bools[strings.ToLower(want)]
		return knownA && knownB && a == b
	case Number, Integer:
		if a, b := integer(v.Text), integer(want); a != nil && b != nil {
			return a.Cmp(b) == 0
		} else if v.Type == Integer {
			return false
		}
		a, errA := strconv.ParseFloat(v.Text, 64)
		b, errB := strconv.ParseFloat(want, 64)
		return errA == nil && errB == nil && a == b && !strings.Contains(want, "_") // only Go allows 1_000
	}
	return false
}

var (
	bools = map[string]bool{
		"1": true, "t": true, "true": true, "y": true, "yes": true,
		"0": false, "f": false, "false": false, "n": false, "no": false,
	}
	integerSyntax = regexp.MustCompile(`^(?:([-+]?[0-9]{1,100})|0[xX]([0-9a-fA-F]{1,100}))$`)
)

// integer returns nil for a text that is none.
func integer(text string) *big.Int {
	m := integerSyntax.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	base := 10
	if m[2] != "" {
		base = 16
	}
	n, _ := new(big.Int).SetString(m[1]+m[2], base)
	return n
}
