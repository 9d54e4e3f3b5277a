// Package gowriter prints Go files, for every command that generates any.
package gowriter

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// File is the declarations and imports of one Go file. The zero value is an empty one.
type File struct {
	body    bytes.Buffer
	imports map[string]string // from path to name
}

// P prints a line.
func (f *File) P(format string, args ...any) { fmt.Fprintf(&f.body, format+"\n", args...) }

// Text prints lines that are no format.
func (f *File) Text(lines string) { f.body.WriteString(lines) }

// JoinBrace reports whether the last line ends with an opening brace, and if so has the next one continue it.
func (f *File) JoinBrace() bool {
	open := bytes.HasSuffix(f.body.Bytes(), []byte("{\n"))
	if open {
		f.body.Truncate(f.body.Len() - 1)
	}
	return open
}

// Empty reports whether nothing has been printed.
func (f *File) Empty() bool { return f.body.Len() == 0 }

// Import returns the name under which the file imports a package: this one,
// with a number added for as long as it is taken. taken may be nil.
func (f *File) Import(importPath, name string, taken func(name string) bool) string {
	if known, ok := f.imports[importPath]; ok {
		return known
	}
	base := name
	for n := 2; taken != nil && taken(name) || slices.Contains(slices.Collect(maps.Values(f.imports)), name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	if f.imports == nil {
		f.imports = map[string]string{}
	}
	f.imports[importPath] = name
	return name
}

var versionName = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// IsVersion reports whether a package's name is that of an API version, such as v1beta1.
func IsVersion(name string) bool { return versionName.MatchString(name) }

// Source returns the formatted file. top is the comments above the package clause.
func (f *File) Source(top, pkg string) ([]byte, error) {
	var std, others []string
	for _, imported := range slices.Sorted(maps.Keys(f.imports)) {
		line := strconv.Quote(imported)
		if f.imports[imported] != path.Base(imported) || IsVersion(path.Base(imported)) {
			line = f.imports[imported] + " " + line
		}
		if first, _, _ := strings.Cut(imported, "/"); strings.Contains(first, ".") {
			others = append(others, line)
		} else {
			std = append(std, line)
		}
	}
	src := fmt.Appendf(nil, "%s\npackage %s\n\n", top, pkg)
	if len(f.imports) > 0 {
		src = fmt.Appendf(src, "import (\n%s\n\n%s\n)\n\n", strings.Join(std, "\n"), strings.Join(others, "\n"))
	}
	return format.Source(append(src, f.body.Bytes()...))
}
