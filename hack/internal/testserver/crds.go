package testserver

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

// patience is generous, since a passing test never waits that long.
const patience = 60 * time.Second

// Eventually fails the test unless check soon returns nil.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("still after %v: %v", patience, err)
		}
	}
}

// Objects returns the objects of a YAML or JSON file, put in a namespace.
func Objects(tb testing.TB, namespace string, file []byte) []*unstructured.Unstructured {
	tb.Helper()
	docs, err := manifest.Read("manifest", file)
	if err != nil {
		tb.Fatal(err)
	}
	objects := make([]*unstructured.Unstructured, len(docs))
	for i, doc := range docs {
		objects[i] = &unstructured.Unstructured{}
		if err := objects[i].UnmarshalJSON(doc.JSON); err != nil {
			tb.Fatal(err)
		}
		objects[i].SetNamespace(namespace)
	}
	return objects
}

// InstallCRDs creates the CRDs of a file, each changed by the edits, and waits
// until they are served. When the test ends they are deleted with their objects,
// so another test may install other CRDs of the same names.
func (s *Server) InstallCRDs(tb testing.TB, file []byte, edits ...func(*apiextensionsv1.CustomResourceDefinition)) {
	tb.Helper()
	docs, err := manifest.Read("CRDs", file)
	if err != nil || len(docs) == 0 {
		tb.Fatalf("no CRDs: %v", err)
	}
	for _, doc := range docs {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := json.Unmarshal(doc.JSON, crd); err != nil {
			tb.Fatal(err)
		}
		if crd.Kind != "CustomResourceDefinition" {
			continue
		}
		for _, edit := range edits {
			edit(crd)
		}
		if err := s.Client.Create(tb.Context(), crd); err != nil {
			tb.Fatal(err)
		}
		s.mapper.add(crd)
		tb.Cleanup(func() { s.uninstall(tb, crd) })
		for _, version := range crd.Spec.Versions {
			if version.Served {
				Eventually(tb, func() error { return s.Client.List(tb.Context(), listOf(crd, version.Name)) })
			}
		}
	}
}

func listOf(crd *apiextensionsv1.CustomResourceDefinition, version string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(
		schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind + "List"},
	)
	return list
}

func (s *Server) uninstall(tb testing.TB, crd *apiextensionsv1.CustomResourceDefinition) {
	ctx := context.WithoutCancel(tb.Context())
	if err := s.Client.Delete(ctx, crd); client.IgnoreNotFound(err) != nil {
		tb.Fatal(err)
	}
	noFinalizers := client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":null}}`))
	Eventually(tb, func() error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd); err != nil {
			return client.IgnoreNotFound(err)
		}
		failure := errors.New(crd.Name + " is not deleted")
		for _, version := range crd.Spec.Versions {
			if list := listOf(crd, version.Name); version.Storage && s.Client.List(ctx, list) == nil {
				for i := range list.Items {
					failure = errors.Join(failure, s.Client.Patch(ctx, &list.Items[i], noFinalizers))
				}
			}
		}
		return failure
	})
}
