// Demo passes Flagger manifests through nilsafe's types and through plain
// omitempty types, and shows what each kept. Its one argument is the file; with
// none, or an empty one, it uses a sample.
package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
)

//go:embed canary.yaml
var sample []byte

func main() {
	name, data, err := "canary.yaml", sample, error(nil)
	if len(os.Args) > 1 && os.Args[1] != "" {
		name = os.Args[1]
		data, err = read(name)
	}
	if err == nil {
		err = run(os.Stdout, name, data)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// read takes in just enough of a huge file for manifest.Read to refuse it.
func read(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, manifest.MaxSize+1))
}

func run(w io.Writer, name string, data []byte) error {
	docs, err := manifest.Read(name, data)
	if err != nil {
		return err
	}
	var report strings.Builder
	found := false
	for _, doc := range docs {
		var header metav1.TypeMeta
		if json.Unmarshal(doc.JSON, &header) != nil || header.Kind == "" || header.APIVersion == "" {
			return fmt.Errorf("%s:%d: apiVersion and kind must both be there, as text", name, doc.Line)
		}
		if header.GroupVersionKind().Group != v1beta1.GroupVersion.Group {
			fmt.Fprintf(&report, "Skipping a %s, which is not Flagger's.\n\n", header.Kind)
			continue
		}
		found = true
		if field, err := compare(&report, doc, header); err != nil {
			steps := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(`.[]"`, r) })
			return fmt.Errorf("%s:%d: %w", name, doc.LineOf(steps...), err)
		}
	}
	if !found {
		return fmt.Errorf("%s: there is no Canary, MetricTemplate or AlertProvider of flagger.app in it", name)
	}
	_, err = io.WriteString(w, report.String())
	return err
}

// compare reports on one object, or returns what is wrong with it and where.
func compare(w io.Writer, doc manifest.Document, header metav1.TypeMeta) (field string, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1beta1.AddToScheme(scheme), v1alpha3.AddToScheme(scheme)); err != nil {
		return "", err
	}
	gvk := header.GroupVersionKind()
	if !scheme.Recognizes(gvk) {
		fmt.Fprintf(w, "Flagger has no %s in %s; reading it as v1beta1.\n", gvk.Kind, gvk.Version)
		gvk.Version = "v1beta1"
	}
	rules, err := schemaOf(gvk.Kind, gvk.Version)
	if err != nil {
		return "kind", err
	}
	declared, err := jsontree.Decode(doc.JSON)
	if err != nil {
		return "", err
	}
	if err := rules.Validate(rules.Defaulted(declared)); err != nil {
		field, _, _ = strings.Cut(err.Error(), ": ")
		return field, err
	}
	ours, err := scheme.New(gvk)
	if err != nil {
		return "kind", err
	}
	plain := reflect.New(plainType(reflect.TypeOf(ours).Elem())).Interface()
	var results [2]any
	for i, target := range []any{ours, plain} {
		strict, err := kjson.UnmarshalStrict(doc.JSON, target)
		if err == nil && len(strict) > 0 {
			var unknown kjson.FieldError
			if err = strict[0]; errors.As(err, &unknown) {
				field = unknown.FieldPath()
			}
		}
		if err == nil {
			results[i], err = jsontree.From(target)
		}
		if err != nil {
			return field, err
		}
	}
	name, _ := jsontree.Get(declared, jsontree.Fields("metadata", "name"))
	fmt.Fprintf(w, "%s %s, decoded and encoded again:\n\n", gvk.Kind, jsontree.Text(name))
	table(w, declared, results)
	return "", nil
}

func schemaOf(kind, version string) (*crd.Schema, error) {
	names, _ := fs.Glob(flagger.CRDs, "*.yaml") // the pattern is valid
	for _, name := range names {
		data, _ := flagger.CRDs.ReadFile(name) // it is embedded
		versions, err := crd.ReadCRDs(name, data)
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			if v.Kind == kind && v.Name == version {
				return v.Schema, nil
			}
		}
	}
	return nil, fmt.Errorf("kind: Flagger has no %s, only Canary, MetricTemplate and AlertProvider", kind)
}

// table lists each declared zero, and every other value that either type changed.
func table(w io.Writer, declared any, results [2]any) {
	tw := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	heading := "  FIELD\tDECLARED\tNILSAFE\tPLAIN OMITEMPTY\n"
	total, kept := 0, [2]int{}
	leaves(declared, nil, func(path jsontree.Path, value any) {
		total++
		cells := [2]string{"lost", "lost"}
		show := jsontree.IsZero(value)
		for i, result := range results {
			got, ok := jsontree.Get(result, path)
			if ok {
				cells[i] = jsontree.Text(got)
			}
			if ok && jsontree.Equal(got, value) {
				kept[i]++
			} else {
				show = true
			}
		}
		if show {
			fmt.Fprintf(tw, "%s  %s\t%s\t%s\t%s\n", heading, path, jsontree.Text(value), cells[0], cells[1])
			heading = ""
		}
	})
	if heading != "" {
		fmt.Fprintln(tw, `  It declares no false, 0, "", [] or {}, so there is nothing to lose.`)
	}
	tw.Flush()
	fmt.Fprintf(w, "\nOf %d declared values, nilsafe kept %d and plain omitempty types %d.\n\n", total, kept[0], kept[1])
}

// leaves visits every scalar, empty list and empty object. A null declares nothing.
func leaves(tree any, path jsontree.Path, visit func(jsontree.Path, any)) {
	object, _ := tree.(map[string]any)
	list, _ := tree.([]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		leaves(object[name], path.With(jsontree.Field(name)), visit)
	}
	for i, item := range list {
		leaves(item, path.With(jsontree.Index(i)), visit)
	}
	if tree != nil && len(object)+len(list) == 0 {
		visit(path, tree)
	}
}
