package load

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// The files that gen writes into a package. The first has controller-gen's
// name, so that it takes that file's place. The others avoid the names of
// defaulter-gen and conversion-gen, whose output hand-written code may call.
const (
	DeepCopyFile   = "zz_generated.deepcopy.go"
	AccessorsFile  = "zz_generated.accessors.go"
	EqualFile      = "zz_generated.equal.go"
	DefaultsFile   = "zz_generated.defaulting.go"
	SchemeFile     = "zz_generated.scheme.go"
	ConversionFile = "zz_generated.convert.go"
)

// GeneratedFiles lists them all.
var GeneratedFiles = []string{DeepCopyFile, AccessorsFile, EqualFile, DefaultsFile, SchemeFile, ConversionFile}

// Author is the program that wrote a Go file, as the standard comment above
// its package clause names it. It is "" for a hand-written file.
type Author string

// The authors that are treated in a special way.
const (
	Gen      Author = "by nilsafe"
	Import   Author = "by nilsafe import"
	Protobuf Author = "by protoc-gen-gogo"
)

// Header returns the comment that names the author.
func (a Author) Header() string { return "// Code generated " + string(a) + ". DO NOT EDIT." }

func authorIn(comment string) Author {
	rest, generated := strings.CutPrefix(comment, "// Code generated ")
	name, _, complete := strings.Cut(rest, "DO NOT EDIT")
	if !generated || !complete {
		return ""
	}
	return Author(strings.TrimRight(name, ".; "))
}

// AuthorOf returns the author of a parsed file.
func AuthorOf(file *ast.File) Author {
	for _, group := range file.Comments {
		if group.Pos() > file.Package {
			break
		}
		for _, c := range group.List {
			if author := authorIn(c.Text); author != "" {
				return author
			}
		}
	}
	return ""
}

// Preamble returns the author of Go source, and the offset of the comment that
// names it. The source need not parse: it may hold a merge conflict.
func Preamble(text []byte) (author Author, offset int) {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, text, nil, scanner.ScanComments)
	for {
		pos, kind, literal := s.Scan()
		if kind == token.PACKAGE || kind == token.EOF {
			return "", 0
		}
		if author := authorIn(literal); kind == token.COMMENT && author != "" {
			return author, file.Offset(pos)
		}
	}
}

// AuthorAt returns the author of a file on disk, or "" if it cannot be read.
func AuthorAt(path string) Author {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	const longestLicence = 64 << 10
	head, _ := io.ReadAll(io.LimitReader(f, longestLicence))
	author, _ := Preamble(head)
	return author
}

// Replaceable reports whether the file exists and gen may write over it: it is
// gen's own, is empty, or is another generator's deep copy.
func Replaceable(path string) bool {
	info, err := os.Stat(path)
	author := AuthorAt(path)
	return err == nil && (info.Size() == 0 || author == Gen || author != "" && filepath.Base(path) == DeepCopyFile)
}
