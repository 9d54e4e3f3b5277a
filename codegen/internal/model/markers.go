package model

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
)

// Rules are the names that +nilsafe:allow takes: those of the rules of check and gen.
var Rules = []string{
	"default-replaces-zero", "zero-replaces-default", "required-zero-dropped", "not-in-go", "not-in-crd",
	"zero-dropped", "unset-written", "write-through-getter", "foreign", "respelled", "unkeyed-list",
}

const (
	generateMarker       = "kubebuilder:object:generate"
	rootMarker           = "kubebuilder:object:root"
	legacyGenerateMarker = "k8s:deepcopy-gen"
	legacyRootMarker     = "k8s:deepcopy-gen:interfaces"
	kubebuilderDefault   = "kubebuilder:default"
	kubernetesDefault    = "default"
	// lineMarker stands in for each +nilsafe: line while controller-tools
	// decides what the line belongs to. Its value indexes API.lines, which keeps
	// the position that controller-tools would forget.
	lineMarker = "nilsafe"
)

// places says where each of our markers may stand.
var places = map[string][]markers.TargetType{
	"hub":       {markers.DescribesPackage},
	"accessors": {markers.DescribesPackage, markers.DescribesType, markers.DescribesField},
	"move":      {markers.DescribesType},
	"after":     {markers.DescribesType},
	"fallback":  {markers.DescribesField},
	"stash":     {markers.DescribesField},
	"key":       {markers.DescribesField},
	"allow":     {markers.DescribesField},
}

func newRegistry() *markers.Registry {
	r := &markers.Registry{}
	define := func(name string, value any, targets ...markers.TargetType) {
		for _, target := range targets {
			_ = r.Register(markers.Must(markers.MakeDefinition(name, target, value))) // fails only for unknown targets
		}
	}
	if err := crdmarkers.Register(r); err != nil {
		panic(err)
	}
	define(generateMarker, false, markers.DescribesPackage, markers.DescribesType)
	define(legacyGenerateMarker, markers.RawArguments(nil), markers.DescribesPackage, markers.DescribesType)
	define(rootMarker, false, markers.DescribesType)
	define(legacyRootMarker, "", markers.DescribesType)
	// Read as text: controller-tools rounds large integers and skips ref().
	define(kubernetesDefault, markers.RawArguments(nil), markers.DescribesField)
	define(lineMarker, 0, markers.DescribesPackage, markers.DescribesType, markers.DescribesField)
	return r
}

// markerLine is one +nilsafe: comment.
type markerLine struct {
	marker
	pos  token.Pos
	used bool
}

// marker is the meaning of a +nilsafe: comment.
type marker struct {
	name  string
	text  string   // hub, after, fallback
	words []string // key, allow
	on    bool     // accessors
	move  Move
}

var moveDefinition = markers.Must(markers.MakeDefinition("nilsafe:move", markers.DescribesType, Move{}))

// parseMarker reads what follows "+nilsafe:".
func parseMarker(line string) (marker, error) {
	end := strings.IndexAny(line+"=", "=:")
	m := marker{name: line[:end]}
	value, hasValue := strings.CutPrefix(line[end:], "=")
	m.text = strings.TrimSpace(value)
	if places[m.name] == nil {
		return m, errors.New("unknown marker; there are accessors, after, allow, fallback, hub, key, move and stash")
	}
	switch m.name {
	case "move":
		return m, m.parseMove(line)
	case "stash":
		if line != m.name {
			return m, errors.New("it takes no value")
		}
		return m, nil
	}
	if !hasValue || m.text == "" {
		return m, fmt.Errorf("it needs a value: +nilsafe:%s=VALUE", m.name)
	}
	if m.name == "fallback" {
		return m, nil
	}
	m.text = strings.Trim(m.text, `"`)
	m.words = strings.FieldsFunc(m.text, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	switch m.name {
	case "accessors":
		m.on = m.text == "true"
		if !m.on && m.text != "false" {
			return m, errors.New("the value is true or false")
		}
	case "after":
		if !token.IsIdentifier(m.text) {
			return m, errors.New("the value is the start of two function names, as in +nilsafe:after=tidy for tidyToHub and tidyFromHub")
		}
	case "allow":
		for _, rule := range m.words {
			if !slices.Contains(Rules, rule) {
				return m, fmt.Errorf("there is no rule %q; there are %s", rule, strings.Join(Rules, ", "))
			}
		}
	}
	if len(m.words) == 0 {
		return m, fmt.Errorf("it needs a value: +nilsafe:%s=VALUE", m.name)
	}
	return m, nil
}

func (m *marker) parseMove(line string) error {
	const form = "write +nilsafe:move:from=OLD,to=NEW, with ,via=NAME if the type changes"
	parsed, err := moveDefinition.Parse("+nilsafe:" + line)
	if err != nil {
		return fmt.Errorf("%w; %s", err, form)
	}
	m.move = parsed.(Move)
	if m.move.From == "" || m.move.To == "" || m.move.Via != "" && !token.IsIdentifier(m.move.Via) {
		return errors.New(form)
	}
	return nil
}

// collect returns a package's markers by node. It takes bad ones out of the
// way, reporting them if the package is the user's, so that the rest still count.
func (a *API) collect(pkg *loader.Package) map[ast.Node]markers.MarkerValues {
	comments := map[token.Pos]*ast.Comment{}
	for _, file := range pkg.Syntax {
		for _, group := range file.Comments {
			for _, c := range group.List {
				if text := strings.TrimSpace(strings.TrimPrefix(c.Text, "//")); strings.HasPrefix(text, "+") {
					comments[c.Pos()] = c
					a.prepare(pkg, c, text)
				}
			}
		}
	}
	found, err := a.parser.Collector.MarkersInPackage(pkg)
	if err == nil {
		return found
	}
	a.discard(pkg, err, comments)
	found, _ = a.parser.Collector.MarkersInPackage(pkg) // what could fail is gone
	return found
}

const discarded = "// +"

func (a *API) discard(pkg *loader.Package, err error, comments map[token.Pos]*ast.Comment) {
	var list loader.ErrList
	var positioned loader.PositionedError
	if errors.As(err, &list) {
		for _, err := range list {
			a.discard(pkg, err, comments)
		}
	} else if errors.As(err, &positioned) {
		if c := comments[positioned.Pos]; c != nil && c.Text != discarded {
			if a.Matched[pkg.PkgPath] {
				a.Diags.Errorf(c.Pos(), "%s: %v", strings.TrimSpace(c.Text[2:]), err)
			}
			c.Text = discarded
		}
	}
}

// prepare reads one of our markers and leaves a lineMarker in its place.
func (a *API) prepare(pkg *loader.Package, c *ast.Comment, text string) {
	asked := a.Matched[pkg.PkgPath]
	rest, ours := strings.CutPrefix(text, "+nilsafe")
	if !ours {
		if asked {
			a.checkSpelling(c.Pos(), text)
		}
		return
	}
	c.Text = discarded
	m, err := parseMarker(strings.TrimPrefix(rest, ":"))
	if err != nil {
		if asked {
			a.Diags.Errorf(c.Pos(), "%s: %v", text, err)
		}
		return
	}
	m.move.pos = c.Pos()
	c.Text = "//+" + lineMarker + "=" + strconv.Itoa(len(a.lines))
	a.lines = append(a.lines, &markerLine{marker: m, pos: c.Pos(), used: !asked})
}

// checkSpelling warns of a schema marker that controller-tools would skip.
// Working projects hold such lines, so they are no error.
func (a *API) checkSpelling(pos token.Pos, text string) {
	if !strings.HasPrefix(text, "+kubebuilder:validation:") && !strings.HasPrefix(text, "+kubebuilder:default") {
		return
	}
	for _, target := range places["accessors"] {
		if a.parser.Collector.Lookup(text, target) != nil {
			return
		}
	}
	a.Diags.Addf(diag.Warning, pos, "%s: unknown marker, so it has no effect on the CRD; check its spelling", text)
}

var defaultLine = regexp.MustCompile(`^//\s*\+((?:kubebuilder:)?default):?=`)

// checkTypeDefault warns of a default on a type, which defaulter-gen reads and
// controller-tools skips.
func (a *API) checkTypeDefault(doc *ast.CommentGroup) {
	for _, c := range doc.List {
		if m := defaultLine.FindStringSubmatch(c.Text); m != nil {
			a.Diags.Addf(diag.Warning, c.Pos(), "+%s has no effect on a type; put it above each field of that type", m[1])
		}
	}
}

// ours returns those of our markers that rightly stand on a node.
func (a *API) ours(values markers.MarkerValues, target markers.TargetType) []*markerLine {
	var lines []*markerLine
	for _, value := range values[lineMarker] {
		if line := a.lines[value.(int)]; slices.Contains(places[line.name], target) {
			line.used = true
			lines = append(lines, line)
		}
	}
	return lines
}

func (a *API) reportUnusedMarkers() {
	where := map[markers.TargetType]string{
		markers.DescribesPackage: "the package clause", markers.DescribesType: "a type", markers.DescribesField: "a field",
	}
	for _, line := range a.lines {
		if line.used {
			continue
		}
		var names []string
		for _, target := range places[line.name] {
			names = append(names, where[target])
		}
		a.Diags.Errorf(line.pos, "+nilsafe:%s has no effect here; put it on a line of its own above %s", line.name, strings.Join(names, " or "))
	}
}

// flag returns a boolean marker, and whether it is there.
func flag(values markers.MarkerValues, name string) (on, set bool) {
	on, set = values.Get(name).(bool)
	return on, set
}

// wantsDeepCopy reads the markers that turn controller-gen's deep copy on or off.
func wantsDeepCopy(values markers.MarkerValues) (on, set bool) {
	if on, set := flag(values, generateMarker); set {
		return on, true
	}
	raw, set := values.Get(legacyGenerateMarker).(markers.RawArguments)
	return strings.HasPrefix(string(raw), "package") || string(raw) == "true", set
}
