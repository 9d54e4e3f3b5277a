package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestTypesThatMultiplyAreRefused(t *testing.T) {
	types := "type PoolSpec struct {\nA *T0 ´json:\"a,omitempty\"´\n}\ntype T60 struct{}\n"
	for i := range 60 {
		types += fmt.Sprintf("type T%d struct {\nA *T%d ´json:\"a,omitempty\"´\nB []T%[2]d ´json:\"b,omitzero\"´\n}\n", i, i+1)
	}
	testmod.New(t, map[string]string{"v1/types.go": pool("v1", "", types)})
	for _, command := range []string{"gen", "check"} {
		if out := nilsafe(t, 1, command, "./v1"); !strings.Contains(out, "more than 200000 fields") {
			t.Errorf("%s: %s", command, out)
		}
	}
}
