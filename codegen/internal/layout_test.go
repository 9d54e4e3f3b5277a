package internal_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/nilsafe/nilsafe/codegen/"

// layers lists the folders, each of which may import itself and those before it.
var layers = []string{"report", "schema", "source", "generate", "command"}

func layer(path string) int {
	folder, _, _ := strings.Cut(strings.TrimPrefix(path, module+"internal/"), "/")
	return slices.Index(layers, folder)
}

func TestImportsRunOneWay(t *testing.T) {
	mode := packages.NeedName | packages.NeedImports
	all, err := packages.Load(&packages.Config{Mode: mode}, module+"...")
	if err != nil || len(all) < 20 {
		t.Fatalf("%d packages: %v", len(all), err)
	}
	for _, pkg := range all {
		from, inside := strings.CutPrefix(pkg.PkgPath, module+"internal/")
		if inside && layer(pkg.PkgPath) < 0 && from != "testmod" {
			t.Errorf("%s is in none of %v", from, layers)
		}
		for path := range pkg.Imports {
			if inside && layer(path) > layer(pkg.PkgPath) {
				t.Errorf("%s imports %s, which stands above it", from, path)
			}
			if strings.HasPrefix(path, strings.TrimSuffix(module, "codegen/")) && !strings.HasPrefix(path, module) {
				t.Errorf("%s imports %s from another module", pkg.PkgPath, path)
			}
		}
	}
}
