package effect

import (
	"fmt"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

func TestLost(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":false,"b":0,"c":"","d":[],"e":{}}`, `{}`, "[spec.a spec.b spec.c spec.d spec.e]"},
		{`{"a":0}`, `{"a":3}`, "[spec.a]"},
		{`{"a":[{"n":1,"on":false}]}`, `{"a":[{"n":1}]}`, "[spec.a[*].on]"},
		{`{"a":[1,2]}`, `{"a":[1]}`, "[spec.a]"},
		{`{"a":[1,2]}`, `{"a":[3,2,1],"defaulted":true}`, "[]"},
		{`{"q":"1024Mi","n":1,"d":"7m","t":"2026-01-01T01:00:00+01:00"}`,
			`{"q":"1Gi","n":"1","d":"7m0s","t":"2026-01-01T00:00:00Z"}`, "[]"},
	} {
		got := lost(nil, specPath, server.Decode([]byte(c[0])), server.Decode([]byte(c[1])))
		if fmt.Sprint(got) != c[2] {
			t.Errorf("from %s to %s, it lost %v, want %s", c[0], c[1], got, c[2])
		}
	}
}
