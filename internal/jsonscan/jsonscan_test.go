package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
)

// FuzzScan holds the package to encoding/json.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[]`, ` { "a" : [ 1 , {"}":"]\\"} ] , "\u0062\"":null,"c":-1e5} `, `["\\\"", true,[[]],""]`, `"a"`, `12`, `{"a`, `[1,`, `{]`, `"\`, `{:}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		members, items := map[string][]byte{}, jsonscan.Items(data)
		for name, value := range jsonscan.Members(data) {
			members[string(name)] = value
		}
		if !json.Valid(data) || !utf8.Valid(data) {
			return
		}
		var wantMembers map[string]json.RawMessage
		var wantItems []json.RawMessage
		_, _ = json.Unmarshal(data, &wantMembers), json.Unmarshal(data, &wantItems) // it is one of them at most
		if len(members) != len(wantMembers) || len(items) != len(wantItems) {
			t.Fatalf("got %q and %q", members, items)
		}
		for name, want := range wantMembers {
			if !bytes.Equal(members[name], want) {
				t.Errorf("%q is %s, want %s", name, members[name], want)
			}
		}
		for i, want := range wantItems {
			if !bytes.Equal(items[i], want) {
				t.Errorf("item %d is %s, want %s", i, items[i], want)
			}
		}

		value := bytes.TrimSpace(data)
		stream := append(bytes.Clone(value), ",1"...)
		var s jsonscan.Scanner
		for size := range len(stream) + 1 {
			if n, ok := s.End(stream[:size]); ok {
				if n != len(value) {
					t.Errorf("byte by byte, the value ends at %d, want %d", n, len(value))
				}
				return
			}
		}
		t.Error("byte by byte, the value has no end")
	})
}
