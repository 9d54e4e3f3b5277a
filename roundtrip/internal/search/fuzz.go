package search

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
	"github.com/nilsafe/nilsafe/roundtrip/internal/stage"
)

// Fuzz returns the faults, beyond those in the report, of the document that the
// data describes. One input does not change what the next one finds.
func (x *Search) Fuzz(data []byte) []Finding {
	in, scratch := fuzzInput(data), *x
	scratch.Report = Report{Findings: slices.Clip(x.Findings), seen: maps.Clone(x.seen)}
	// Made-up text can only find faults of the YAML library in that stage.
	scratch.tryMix(x.docs.Mix(x.kind, in.choose, in.invent), stage.YAML, nil)
	return scratch.Findings[len(x.Findings):]
}

// A fuzzInput answers questions from its bytes, and with zeros once they run out.
type fuzzInput []byte

func (in *fuzzInput) take(n int) []byte {
	n = min(n, len(*in))
	taken := (*in)[:n]
	*in = (*in)[n:]
	return taken
}

func (in *fuzzInput) choose(n int) int {
	v := 0
	for reach := 1; reach < n; reach <<= 8 {
		for _, b := range in.take(1) {
			v = v<<8 | int(b)
		}
	}
	return v % n
}

// invent offers a string or a number for a field of a plain Go type.
func (in *fuzzInput) invent(n *fieldtree.Node) (any, bool) {
	isPlain := n.Type != nil && !n.OwnEncoding && !n.InOpaqueType && !gotype.IsBytes(n.Type) &&
		(n.Field == nil || !n.Field.Quoted)
	if !isPlain || len(n.Ordinary) == 0 || in.choose(2) == 0 {
		return nil, false
	}
	var v any
	switch gotype.JSONType(n.Type) {
	case "string":
		v = strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return '?'
			}
			return r
		}, string(in.take(in.choose(16))))
	case "integer", "number":
		var i int64
		for j, b := range in.take(1 + in.choose(n.Type.Bits()/8)) {
			if i = i<<8 | int64(b); j == 0 {
				i = int64(int8(b))
			}
		}
		if v = i; gotype.JSONType(n.Type) == "number" {
			v = float64(int16(i)) / 8
		}
	default:
		return nil, false
	}
	return v, !jsontree.IsZero(v) && n.Schema.Allows(v) && n.DecodeError(v) == nil
}
