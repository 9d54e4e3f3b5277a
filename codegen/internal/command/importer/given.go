package importer

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// Names holds the type names that a user chose, by KIND.PATH. It is a flag.Value.
type Names map[string]string

func (n Names) String() string { return "" }

// Set reads KIND.PATH=Name.
func (n Names) Set(text string) error {
	i := strings.LastIndex(text, "=")
	path, name := withoutItems(text[:max(i, 0)]), text[i+1:]
	switch {
	case !strings.Contains(path, "."):
		return errors.New("give KIND.PATH=Name, as in Pool.spec.scale=Scale")
	case !token.IsIdentifier(name) || !token.IsExported(name):
		return fmt.Errorf("%q is no exported Go name", name)
	case n[path] != "":
		return fmt.Errorf("%s already has the name %s", path, n[path])
	}
	n[path] = name
	return nil
}

// withoutItems drops the steps into lists and maps, which have no names of their own.
func withoutItems(path string) string { return strings.ReplaceAll(path, "[*]", "") }

// check makes sure that each name went to a type.
func (n Names) check(packages []*goPackage) error {
	for _, path := range slices.Sorted(maps.Keys(n)) {
		if !slices.ContainsFunc(packages, func(p *goPackage) bool { return p.given[n[path]] == path }) {
			return fmt.Errorf("--name %s=%s: no object or enum stands at that path, outside reused types; "+
				"give the kind, then JSON names", path, n[path])
		}
	}
	return nil
}
