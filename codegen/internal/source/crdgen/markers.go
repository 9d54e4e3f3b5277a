package crdgen

import (
	"cmp"
	"encoding/json"
	"errors"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

const (
	generateMarker       = "kubebuilder:object:generate"
	rootMarker           = "kubebuilder:object:root"
	legacyGenerateMarker = "k8s:deepcopy-gen"
	legacyRootMarker     = "k8s:deepcopy-gen:interfaces"
	kubebuilderDefault   = "kubebuilder:default"
	kubernetesDefault    = "default"
	// standIn replaces each +nilsafe: line while controller-tools decides what
	// the line belongs to. Its value is the line's index in Program.ours.
	standIn = "nilsafe"
	// discarded replaces a marker that does not parse, so that the others still count.
	discarded = "// +"
)

var everywhere = []markers.TargetType{markers.DescribesPackage, markers.DescribesType, markers.DescribesField}

func define(r *markers.Registry, name string, value any, targets ...markers.TargetType) {
	for _, target := range targets {
		_ = r.Register(markers.Must(markers.MakeDefinition(name, target, value))) // fails only for unknown targets
	}
}

func newRegistry() *markers.Registry {
	r := marker.CRDRegistry()
	define(r, generateMarker, false, markers.DescribesPackage, markers.DescribesType)
	define(r, legacyGenerateMarker, markers.RawArguments(nil), markers.DescribesPackage, markers.DescribesType)
	define(r, rootMarker, false, markers.DescribesType)
	define(r, legacyRootMarker, "", markers.DescribesType)
	define(r, standIn, 0, everywhere...)
	return r
}

// Markers are those of one field, type or package. The zero value has none.
type Markers struct {
	Ours marker.Set
	// values is controller-tools' own map, so a change to it shows in the schema.
	values markers.MarkerValues
}

// Declare reads the markers of a type-checked package and calls visit for each
// type that it declares. Bad markers are reported if the package is the user's.
func (p *Program) Declare(pkg *packages.Package, visit func(*ast.TypeSpec, Markers)) {
	comments := map[token.Pos]*ast.Comment{}
	for _, file := range pkg.Syntax {
		for _, group := range file.Comments {
			for _, c := range group.List {
				if strings.HasPrefix(marker.Text(c), "+") {
					comments[c.Pos()] = c
					p.prepare(c, p.Matched[pkg.PkgPath])
				}
			}
		}
	}
	if _, err := p.parser.Collector.MarkersInPackage(p.loaded[pkg]); err != nil {
		p.discard(err, comments, p.Matched[pkg.PkgPath])
	}
	found, _ := p.parser.Collector.MarkersInPackage(p.loaded[pkg]) // what fails has been removed
	p.inheritTypes(pkg, found)
	for _, file := range pkg.Syntax {
		if p.Matched[pkg.PkgPath] && found != nil {
			p.reportIdle(file, found)
		}
	}
	constrained := map[string]bool{}
	loader.EachType(p.loaded[pkg], func(_ *ast.File, _ *ast.GenDecl, spec *ast.TypeSpec) {
		constrained[spec.Name.Name] = hasSchemaMarker(found[spec])
	})
	loader.EachType(p.loaded[pkg], func(_ *ast.File, decl *ast.GenDecl, spec *ast.TypeSpec) {
		if doc := cmp.Or(spec.Doc, decl.Doc); doc != nil && p.Matched[pkg.PkgPath] {
			p.checkTypeDefault(doc)
		}
		spellAliases(pkg, spec.Type, constrained)
		visit(spec, p.markersOn(pkg, spec, marker.Type))
	})
}

// FieldMarkers returns the markers of a field. Its package has been declared.
func (p *Program) FieldMarkers(pkg *packages.Package, field *ast.Field) Markers {
	return p.markersOn(pkg, field, marker.Field)
}

// PackageMarkers returns the markers of a package that has been declared.
func (p *Program) PackageMarkers(pkg *packages.Package) Markers {
	values, _ := markers.PackageMarkers(p.parser.Collector, p.loaded[pkg]) // Declare has removed what fails
	return p.place(values, marker.Package)
}

func (p *Program) markersOn(pkg *packages.Package, node ast.Node, place marker.Target) Markers {
	found, _ := p.parser.Collector.MarkersInPackage(p.loaded[pkg]) // Declare has removed what fails
	if found != nil && found[node] == nil {
		found[node] = markers.MarkerValues{}
	}
	return p.place(found[node], place)
}

// place picks out those of our markers that may stand there.
func (p *Program) place(values markers.MarkerValues, place marker.Target) Markers {
	out := Markers{values: values}
	for _, index := range values[standIn] {
		if m := p.ours[index.(int)]; m.Targets&place != 0 {
			out.Ours, p.placed[m] = append(out.Ours, m), true
		}
	}
	return out
}

// ReportMisplaced reports those of our markers that nothing has asked for.
func (p *Program) ReportMisplaced() {
	for _, m := range p.ours {
		if !p.placed[m] {
			p.Diags.Errorf(m.Pos, "%s:%s has no effect here; put it on a line of its own above %s", marker.Prefix,
				m.Name, m.Targets)
		}
	}
}

func (p *Program) discard(err error, comments map[token.Pos]*ast.Comment, report bool) {
	if list, ok := errors.AsType[loader.ErrList](err); ok {
		for _, err := range list {
			p.discard(err, comments, report)
		}
	} else if positioned, ok := errors.AsType[loader.PositionedError](err); ok {
		if c := comments[positioned.Pos]; c != nil && c.Text != discarded {
			if report {
				p.Diags.Errorf(c.Pos(), "%s: %v", marker.Text(c), err)
			}
			c.Text = discarded
		}
	}
}

// prepare reads one of our markers and leaves a standIn in its place.
func (p *Program) prepare(c *ast.Comment, report bool) {
	text := marker.Text(c)
	if !strings.HasPrefix(text, marker.Prefix) {
		if report {
			p.checkSpelling(c.Pos(), text)
		}
		return
	}
	c.Text = discarded
	if m, err := marker.Parse(text, c.Pos()); err == nil {
		c.Text = "//+" + standIn + "=" + strconv.Itoa(len(p.ours))
		p.ours, p.placed[m] = append(p.ours, m), !report
	} else if report {
		p.Diags.Errorf(c.Pos(), "%s: %v", text, err)
	}
}

// checkSpelling warns of a schema marker that controller-tools would skip.
// Working projects hold such lines, so they are no error.
func (p *Program) checkSpelling(pos token.Pos, text string) {
	forSchema := strings.HasPrefix(text, "+kubebuilder:validation:") || strings.HasPrefix(text, "+"+kubebuilderDefault)
	if forSchema && !slices.ContainsFunc(everywhere, func(target markers.TargetType) bool {
		return p.parser.Collector.Lookup(text, target) != nil
	}) {
		p.Diags.Addf(diag.Warning, pos, "%s: unknown marker, so it has no effect on the CRD; check its spelling", text)
	}
}

// checkTypeDefault warns of a default on a type, which defaulter-gen reads and
// controller-tools skips.
func (p *Program) checkTypeDefault(doc *ast.CommentGroup) {
	for _, c := range doc.List {
		name, _, _ := strings.Cut(marker.Text(c), "=")
		if name = strings.TrimSuffix(name, ":"); name == "+"+kubebuilderDefault || name == "+"+kubernetesDefault {
			p.Diags.Addf(diag.Warning, c.Pos(), "%s has no effect on a type; put it above each field of that type",
				name)
		}
	}
}

// Has reports whether one of these markers of controller-tools is there.
func (m Markers) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return m.values.Get(name) != nil })
}

// Text returns the value of a marker such as groupName, or "".
func (m Markers) Text(name string) string {
	text, _ := m.values.Get(name).(string)
	return text
}

// Schemaless reports whether a field has no schema below it.
func (m Markers) Schemaless() bool { return m.Has(crdmarkers.SchemalessName) }

// ListMapKeys returns the JSON names that +listMapKey gives.
func (m Markers) ListMapKeys() (keys []string) {
	for _, value := range slices.Concat(m.values["listMapKey"], m.values["k8s:listMapKey"]) {
		if key := string(value.(crdmarkers.ListMapKey)); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Root reads the markers that make a type a runtime.Object or not.
func (m Markers) Root() (on, set bool) {
	if on, set = m.values.Get(rootMarker).(bool); set {
		return on, true
	}
	on = slices.Contains(m.values[legacyRootMarker], any("k8s.io/apimachinery/pkg/runtime.Object"))
	return on, on
}

// DeepCopy reads the markers that turn controller-gen's deep copy on or off.
func (m Markers) DeepCopy() (on, set bool) {
	if on, set = m.values.Get(generateMarker).(bool); set {
		return on, true
	}
	raw, set := m.values.Get(legacyGenerateMarker).(markers.RawArguments)
	return strings.HasPrefix(string(raw), "package") || string(raw) == "true", set
}

// Defaults returns the values of a field's default markers, each JSON or ref(CONSTANT).
func (m Markers) Defaults() (texts []string) {
	for _, value := range m.values[kubebuilderDefault] {
		text, _ := json.Marshal(value.(crdmarkers.Default).Value) // a marker holds only what JSON can
		texts = append(texts, string(text))
	}
	for _, value := range m.values[kubernetesDefault] {
		texts = append(texts, strings.TrimSpace(string(value.(markers.RawArguments))))
	}
	return texts
}

// SetDefault makes this JSON value a field's only default in the schema.
func (m Markers) SetDefault(data any) {
	m.values[kubebuilderDefault] = []any{crdmarkers.Default{Value: data}}
}

// SetFreeForm ends the schema at a field, whose object or list the server then keeps whole.
func (m Markers) SetFreeForm(list bool) {
	if m.values != nil {
		maps.DeleteFunc(m.values, func(name string, _ []any) bool {
			return strings.HasSuffix(name, "listType") || strings.HasSuffix(name, "listMapKey")
		})
		m.values[crdmarkers.SchemalessName] = []any{freeForm{list}}
	}
}

var valueDefinition = markers.Must(markers.MakeAnyTypeDefinition("value", markers.DescribesField, crdmarkers.Default{}))

// ValueAsJSON turns a value in the syntax of +kubebuilder:default into JSON.
func ValueAsJSON(text string) ([]byte, error) {
	parsed, err := valueDefinition.Parse("+value=" + text)
	if err != nil {
		return nil, err
	}
	return json.Marshal(parsed.(crdmarkers.Default).Value)
}
