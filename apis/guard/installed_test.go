package guard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/guard"
)

// serveSchema serves the kind Lamp with these properties.
func serveSchema(properties string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasSuffix(req.URL.Path, "/openapi/v3/apis/example.com/v1") {
			http.NotFound(w, req)
			return
		}
		data, _ := yaml.YAMLToJSON([]byte(`components: {schemas: {
  Status: {type: object, properties: {phase: {}, replicas: {}, ready: {}}},
  Lamp: {type: object, x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Lamp}], properties: {` + properties + `}}}}`))
		_, _ = w.Write(data)
	}))
}

func TestInstalled(t *testing.T) {
	const open = `{type: object, x-kubernetes-preserve-unknown-fields: true}`
	for properties, want := range map[string]string{
		`spec: ` + open + `, status: {type: object, additionalProperties: true}`:       "",
		`spec: ` + open + `, metadata: {type: object}, extra: {}`:                      "not-in-crd status, not-in-go extra",
		`spec: ` + open + `, status: {allOf: [{$ref: "#/components/schemas/Status"}]}`: "not-in-go status.ready",
		`status: ` + open + `, spec: {type: object, properties: {every: {type: string}, fuse: {type: object, properties: {a: {}}},
			bulbs: {type: array, items: {type: object, properties: {volts: {}}}}}}`: "not-in-crd spec.lit, not-in-crd spec.bulbs[*].watts, not-in-go spec.bulbs[*].volts",
		`status: ` + open + `, spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {
			bulbs: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}}}`: "",
	} {
		server := serveSchema(strings.ReplaceAll(properties, "\t", " "))
		skews, err := guard.Installed(t.Context(), server.Client(), server.URL+"/prefix/", newScheme())
		server.Close()
		var got []string
		for _, s := range skews {
			got = append(got, s.Rule+" "+s.Path)
		}
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("%s:\n got %q, %v\nwant %s", properties, got, err, want)
		}
	}
}

func TestInstalledFindsWhatIsNotServed(t *testing.T) {
	server := serveSchema(`spec: {}, status: {}`)
	defer server.Close()
	s, v2 := newScheme(), schema.GroupVersion{Group: lamps.Group, Version: "v2"}
	s.AddKnownTypeWithName(lamps.WithKind("Torch"), &Lamp{})
	s.AddKnownTypes(v2, &Lamp{})
	skews, err := guard.Installed(t.Context(), server.Client(), server.URL, s, lamps, v2)
	if err != nil || len(skews) != 2 || skews[0] != (guard.Skew{GVK: lamps.WithKind("Torch"), Rule: "not-served"}) || skews[1].GVK != v2.WithKind("Lamp") {
		t.Errorf("got %v, %v", skews, err)
	}
}

func TestInstalledPassesNothingThatItCannotJudge(t *testing.T) {
	for _, tc := range []struct {
		status     int
		text, want string
		scheme     *runtime.Scheme
		gvs        []schema.GroupVersion
	}{
		{http.StatusForbidden, `{"message":"not for you"}`, "status 403: not for you", newScheme(), nil},
		{http.StatusOK, `<html>`, "no OpenAPI document", newScheme(), nil},
		{http.StatusOK, `{}`, "no OpenAPI document", newScheme(), nil},
		{http.StatusOK, ``, "no custom kinds", runtime.NewScheme(), nil},
		{http.StatusOK, ``, "no kinds in a/v1", newScheme(), []schema.GroupVersion{{Group: "a", Version: "v1"}}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(tc.status)
			fmt.Fprint(w, tc.text)
		}))
		if _, err := guard.Installed(t.Context(), server.Client(), server.URL, tc.scheme, tc.gvs...); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %s", err, tc.want)
		}
		server.Close()
	}
}
