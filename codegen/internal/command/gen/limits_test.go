package gen_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestTypesThatMultiplyAreRefused(t *testing.T) {
	testmod.Extract(t, "testdata/undefined-type.txtar")
	types := "package v1\ntype Missing = T0\ntype T60 struct{}\n"
	for i := range 60 {
		types += fmt.Sprintf("type T%d struct {\nA *T%d `json:\"a,omitempty\"`\nB []T%[2]d `json:\"b,omitzero\"`\n}\n",
			i, i+1)
	}
	testmod.Write(t, "v1/more.go", types)
	for _, command := range []string{"gen", "check"} {
		var out strings.Builder
		if code := cli.Main([]string{command, "./v1"}, &out, &out); code != 1 ||
			!strings.Contains(out.String(), "more than 60000 fields") {
			t.Errorf("%s exits %d: %s", command, code, &out)
		}
	}
}
