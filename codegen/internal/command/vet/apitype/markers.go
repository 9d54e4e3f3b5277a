package apitype

import (
	"cmp"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Markers is what comments say about one field. It is read without
// controller-tools, which cannot run inside an analyzer, and is an analysis fact.
type Markers struct {
	Required, Optional bool
	Default, Nullable  bool
	// Demanded says that a rule of the struct may require the field.
	Demanded bool
	Allow    []string // rule names
	Bounds   Bounds
	Group    string // of the package; only on a kind's TypeMeta
}

// Bounds is what a legal value of a field must meet, as far as an example needs it.
type Bounds struct {
	Enum             string // its first value
	Pattern, Format  string
	Minimum          string
	MinLength, Items int
}

// AFact makes it an analysis.Fact.
func (*Markers) AFact() {}

// ReadMarkers returns the markers of a package's struct fields, by the position of
// each field's name. It leaves out fields about which nothing is said.
func ReadMarkers(files []*ast.File) map[token.Pos]*Markers {
	group, allOptional := "", false
	var allowedInPackage []string
	docs := map[string][]string{} // of types
	var specs []*ast.TypeSpec
	for _, file := range files {
		for _, c := range file.Comments {
			for _, line := range markerLines(c) {
				if name, ok := strings.CutPrefix(line, "groupName="); ok {
					group = unquote(name)
				}
				allOptional = allOptional || line == "kubebuilder:validation:Optional" && c.End() < file.Package
			}
			if c.End() < file.Package {
				allowedInPackage = append(allowedInPackage, allowedIn(markerLines(c))...)
			}
		}
		after := file.Name.End()
		for _, decl := range file.Decls {
			if d, ok := decl.(*ast.GenDecl); ok && d.Tok == token.TYPE {
				for _, spec := range d.Specs {
					spec := spec.(*ast.TypeSpec)
					docs[spec.Name.Name], specs = linesBetween(file, after, spec.Pos()), append(specs, spec)
					after = spec.End()
				}
			}
			after = decl.End()
		}
	}

	all := map[token.Pos]*Markers{}
	for _, spec := range specs {
		ast.Inspect(spec.Type, func(n ast.Node) bool {
			s, ok := n.(*ast.StructType)
			if !ok {
				return true
			}
			for _, field := range s.Fields.List {
				if field.Tag == nil {
					continue
				}
				name := typeName(field.Type)
				lines := markerLines(field.Doc)
				if _, local := unstar(field.Type).(*ast.Ident); local {
					lines = slices.Concat(slices.DeleteFunc(slices.Clone(docs[name.Name]), isAboutPresence), lines)
				}
				m := parse(lines)
				m.Optional = m.Optional || allOptional && !m.Required
				m.Allow = slices.Concat(AllowedBy(field.Doc), AllowedBy(field.Comment), allowedIn(docs[spec.Name.Name]), allowedInPackage)
				m.Demanded = demands(docs[spec.Name.Name], field)
				names := field.Names
				if names == nil && name != nil {
					if names = []*ast.Ident{name}; name.Name == "TypeMeta" {
						m.Group = group
					}
				}
				for _, name := range names {
					if len(lines)+len(m.Allow)+len(m.Group) > 0 || m.Optional || m.Demanded {
						all[name.Pos()] = m
					}
				}
			}
			return true
		})
	}
	return all
}

func unstar(e ast.Expr) ast.Expr {
	if star, ok := e.(*ast.StarExpr); ok {
		return star.X
	}
	return e
}

// typeName returns nil for a type without a name.
func typeName(e ast.Expr) *ast.Ident {
	if sel, ok := unstar(e).(*ast.SelectorExpr); ok {
		return sel.Sel
	}
	name, _ := unstar(e).(*ast.Ident)
	return name
}

func isAboutPresence(line string) bool {
	m := parse([]string{line})
	return m.Required || m.Optional
}

func linesBetween(file *ast.File, from, to token.Pos) (lines []string) {
	i, _ := slices.BinarySearchFunc(file.Comments, from, func(c *ast.CommentGroup, pos token.Pos) int { return cmp.Compare(c.Pos(), pos) })
	for ; i < len(file.Comments) && file.Comments[i].End() < to; i++ {
		lines = append(lines, markerLines(file.Comments[i])...)
	}
	return lines
}

// markerLines returns the markers of a comment, which may be nil, without their plus.
func markerLines(group *ast.CommentGroup) (lines []string) {
	if group != nil {
		for _, c := range group.List {
			if line, ok := strings.CutPrefix(strings.TrimSpace(strings.TrimPrefix(c.Text, "//")), "+"); ok {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

var allow = regexp.MustCompile(`(?:^|//|/\*)\s*\+?nilsafe:allow=["{]?([a-z-]+(?:\s*[,;]\s*[a-z-]+)*)`)

// AllowedBy returns the rules that a comment, which may be nil, accepts.
func AllowedBy(group *ast.CommentGroup) []string {
	var lines []string
	if group != nil {
		for _, c := range group.List {
			lines = append(lines, c.Text)
		}
	}
	return allowedIn(lines)
}

func allowedIn(lines []string) (rules []string) {
	for _, line := range lines {
		for _, m := range allow.FindAllStringSubmatch(line, -1) {
			rules = append(rules, strings.FieldsFunc(m[1], func(r rune) bool { return strings.ContainsRune(",; \t", r) })...)
		}
	}
	return rules
}

func parse(lines []string) *Markers {
	m := &Markers{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, "=")
		switch name = strings.TrimSuffix(name, ":"); strings.TrimPrefix(name, "kubebuilder:validation:") {
		case "Required", "required", "k8s:required":
			m.Required = true
		case "Optional", "optional", "k8s:optional":
			m.Optional = true
		case "kubebuilder:default", "default":
			m.Default = true
		case "nullable":
			m.Nullable = true
		case "Enum":
			first := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(";,{}", r) })
			m.Bounds.Enum = unquote(append(first, "")[0])
		case "Pattern":
			m.Bounds.Pattern = unquote(value)
		case "Format":
			m.Bounds.Format = unquote(value)
		case "Minimum":
			m.Bounds.Minimum = value
		case "MinLength":
			m.Bounds.MinLength, _ = strconv.Atoi(value)
		case "MinItems", "MinProperties":
			m.Bounds.Items, _ = strconv.Atoi(value)
		}
	}
	return m
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return text
}

var (
	presenceTest = regexp.MustCompile(`(!?)\s*has\(self\.(\w+)\)`)
	oneOf        = regexp.MustCompile(`^kubebuilder:validation:(?:Exactly|AtLeast)OneOf:?=(.*)`)
	word         = regexp.MustCompile(`\w+`)
)

// demands reports whether a struct's markers may require a field: a rule tests that
// it is there, or it is one of several of which one must be.
func demands(lines []string, field *ast.Field) bool {
	if len(lines) == 0 {
		return false
	}
	name, _ := jsonTag(unquote(field.Tag.Value))
	return slices.ContainsFunc(lines, func(line string) bool {
		if m := oneOf.FindStringSubmatch(line); m != nil {
			return slices.Contains(word.FindAllString(m[1], -1), name)
		}
		return !strings.Contains(line, "oldSelf") &&
			slices.ContainsFunc(presenceTest.FindAllStringSubmatch(line, -1), func(m []string) bool { return m[1] == "" && m[2] == name })
	})
}
