package cli

import (
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

// readHeader returns the text of a licence header, or "" for no path. As in
// controller-gen, YEAR stands for the given year, and never for today's, which would make output age.
func readHeader(path, year string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	lines, err := crdfile.Lines(path, text)
	return strings.ReplaceAll(strings.Join(lines, "\n"), " YEAR", strings.TrimRight(" "+year, " ")), err
}

func readGoHeader(path, year string) (string, error) {
	header, err := readHeader(path, year)
	if err != nil {
		return "", err
	}
	if _, err := parser.ParseFile(token.NewFileSet(), path, header+"\npackage p", 0); err != nil {
		return "", fmt.Errorf("%s must hold Go comments only: %w", path, err)
	}
	return header, nil
}

func readYAMLHeader(path, year string) (string, error) {
	header, err := readHeader(path, year)
	if err != nil || header == "" {
		return "", err
	}
	for i, line := range strings.Split(header, "\n") {
		if line = strings.TrimSpace(line); line != "" && line != "---" && line[0] != '#' {
			return "", fmt.Errorf("%s:%d: a header for CRDs must hold YAML comments only", path, i+1)
		}
	}
	return strings.TrimSuffix(header, "\n") + "\n", nil
}
