package flagger_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/shared"
)

// schemas returns the v1beta1 schemas of a file by kind.
func schemas(t *testing.T, data []byte) map[string]*crd.Schema {
	t.Helper()
	versions, err := crd.ReadCRDs("CRDs", data)
	if err != nil {
		t.Fatal(err)
	}
	byKind := map[string]*crd.Schema{}
	for _, v := range versions {
		if v.Name == "v1beta1" {
			byKind[v.Kind] = v.Schema
		}
	}
	return byKind
}

// describe gives each path's type and constraints.
func describe(into map[string]string, path string, s *crd.Schema, required bool) {
	typ := s.Type
	// Upstream's CRD says number wherever its Go has an integer. These are its only floats.
	if typ == "number" && !strings.Contains(path, ".metrics[*].threshold") {
		typ = "integer"
	}
	format := s.Format
	if format == "string" || typ == "integer" { // the first means nothing; the second follows the Go type
		format = ""
	}
	var enum []string
	for _, value := range s.Enum {
		enum = append(enum, jsontree.Text(value))
	}
	slices.Sort(enum)
	// Ours also keeps out what Go cannot decode, and what would stop upstream's controller too.
	bounds := strings.NewReplacer("-2147483648", "null", "2147483647", "null", "0,4294967295", "null,null").Replace(jsontree.Text([]any{s.Minimum, s.Maximum}))
	if strings.HasSuffix(path, ".minimumRingSize") { // a uint64
		bounds = ""
	}
	constraints := fmt.Sprint(" pattern=", s.Pattern, " ", jsontree.Text([]any{s.MinItems, s.MaxItems}))
	if format == "date-time" {
		constraints = ""
	}
	into[path] = fmt.Sprint(typ, " ", format, " required=", required, " intOrString=", s.IntOrString, " enum=", enum, constraints, bounds,
		jsontree.Text([]any{s.Default, s.MinLength, s.MaxLength}))
	for name, property := range s.Properties {
		// Upstream requires some fields in every branch of a oneOf.
		always := len(s.OneOf) > 0 && !slices.ContainsFunc(s.OneOf, func(branch *crd.Schema) bool { return !slices.Contains(branch.Required, name) })
		describe(into, path+"."+name, property, always || slices.Contains(s.Required, name))
	}
	for _, inner := range []*crd.Schema{s.Items, s.Values} {
		if inner != nil {
			describe(into, path+"[*]", inner, false)
		}
	}
}

func TestSchemaHasExactlyUpstreamsProperties(t *testing.T) {
	want, got := map[string]string{}, map[string]string{}
	for kind, s := range schemas(t, shared.Read(t, "flagger/crd.yaml")) {
		describe(want, kind, s, false)
	}
	names, _ := fs.Glob(flagger.CRDs, "*.yaml")
	for _, name := range names {
		data, err := flagger.CRDs.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for kind, s := range schemas(t, data) {
			describe(got, kind, s, false)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-upstream +ours):\n%s", diff)
	}
	var floats []string
	for _, path := range slices.Sorted(maps.Keys(got)) {
		if strings.HasPrefix(got[path], "number") {
			floats = append(floats, path)
		}
	}
	if len(floats) != 3 {
		t.Errorf("the floats are %v, want a metric's threshold, min and max", floats)
	}
	t.Logf("%d paths", len(got))
}
