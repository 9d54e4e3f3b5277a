package admit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/admit"
)

func review(operation, old, now string) string {
	return fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":`+
		`{"uid":"u","operation":%q,"namespace":"prod","name":"vm1","oldObject":%s,"object":%s}}`, operation, old, now)
}

func answer(body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

var (
	denier    = answer(`{"response":{"uid":"u","allowed":false,"status":{"message":"too\nbig"},"warnings":["old"],"patch":"W10="}}`)
	defaulter = answer(`{"response":{"uid":"u","allowed":true,"patchType":"JSONPatch","patch":"W10="}}`)
)

func post(h http.Handler, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	return w
}

func verdict(t *testing.T, h http.Handler, body string) *admissionv1.AdmissionResponse {
	t.Helper()
	var out admissionv1.AdmissionReview
	if w := post(h, body); json.Unmarshal(w.Body.Bytes(), &out) != nil || out.Response == nil || out.Response.UID != "u" {
		t.Fatalf("no verdict: %d %s", w.Code, w.Body)
	}
	return out.Response
}

// terminating has a duration that no Go type decodes.
const terminating = `{"metadata":{"deletionTimestamp":"2030-01-01T00:00:00Z","finalizers":["x","y"]},"spec":{"ttl":"1d","on":false,"id":9007199254740993}}`

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(terminating) }

var finalizerCases = []struct {
	name, body string
	bypasses   bool
}{
	{"one removed", review("UPDATE", terminating, edited(`"x",`, ``)), true},
	{"emptied", review("UPDATE", terminating, edited(`"x","y"`, ``)), true},
	{"all removed", review("UPDATE", terminating, edited(`"finalizers":["x","y"]`, `"managedFields":[{}]`)), true},
	{"none removed", review("UPDATE", terminating, terminating), false},
	{"swapped for another", review("UPDATE", terminating, edited(`"x","y"`, `"z"`)), false},
	{"with an annotation", review("UPDATE", terminating, edited(`["x","y"]`, `[],"annotations":{"a":"b"}`)), false},
	{"with a dropped false", review("UPDATE", terminating, edited(`"x",`, ``, `"on":false,`, ``)), false},
	{"with a changed last digit", review("UPDATE", terminating, edited(`"x",`, ``, `993`, `992`)), false},
	{"with a status", review("UPDATE", terminating, edited(`"x",`, ``, `"spec"`, `"status":{},"spec"`)), false},
	{"not terminating", review("UPDATE", `{"metadata":{"finalizers":["x"]}}`, `{"metadata":{}}`), false},
	{"made-up deletion", review("UPDATE", edited(`"deletionTimestamp":"2030-01-01T00:00:00Z",`, ``), edited(`"x",`, ``)), false},
	{"finalizers not a list", review("UPDATE", terminating, edited(`["x","y"]`, `"x"`)), false},
	{"no object", review("UPDATE", terminating, `null`), false},
	{"create", review("CREATE", terminating, edited(`"x",`, ``)), false},
	{"delete", review("DELETE", terminating, `null`), false},
}

func TestFinalizerRemoval(t *testing.T) {
	for _, tc := range finalizerCases {
		if verdict(t, denier, tc.body).Allowed {
			t.Errorf("%s: the bare webhook should trap the object", tc.name)
		}
		if got := verdict(t, admit.Handler(denier), tc.body); got.Allowed != tc.bypasses {
			t.Errorf("%s: allowed is %v", tc.name, got.Allowed)
		}
		if got := verdict(t, admit.Handler(defaulter), tc.body); (got.Patch == nil) != tc.bypasses {
			t.Errorf("%s: the defaulter's patch is %q", tc.name, got.Patch)
		}
	}
}

func listOf(t testing.TB, value string) *admit.SkipList {
	var list admit.SkipList
	if err := list.Set(value); err != nil {
		t.Fatal(err)
	}
	return &list
}

func TestSkip(t *testing.T) {
	update := review("UPDATE", `{}`, `{}`)
	panicker := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{"); panic("oops") })
	for _, tc := range []struct {
		name, list, body string
		next             http.Handler
		allowed          bool
		warnings, events []string
	}{
		{"denial", "a,prod/vm1", update, denier, true, []string{"old", "validation skipped for prod/vm1: too big"}, []string{"too\nbig"}},
		{"panic", "prod/vm1", update, panicker, true, []string{"validation skipped for prod/vm1: panic: oops"}, []string{"panic: oops"}},
		{"dry run", "prod/vm1", strings.Replace(update, `"uid"`, `"dryRun":true,"uid"`, 1), panicker, true, []string{"validation skipped for prod/vm1: panic: oops"}, nil},
		{"a bare name is in default", "vm1", update, denier, false, []string{"old"}, nil},
		{"create", "prod/vm1", review("CREATE", `null`, `{}`), denier, false, []string{"old"}, nil},
		{"delete", "prod/vm1", review("DELETE", `{}`, `null`), denier, false, []string{"old"}, nil},
	} {
		var events []string
		got := verdict(t, admit.Handler(tc.next, admit.Skip(nil), admit.Skip(listOf(t, tc.list)),
			admit.OnSkip(func(_ context.Context, _ *admissionv1.AdmissionRequest, reason string) {
				events = append(events, reason)
			})), tc.body)
		if got.Allowed != tc.allowed || !cmp.Equal(got.Warnings, tc.warnings) || !cmp.Equal(events, tc.events) || got.Allowed && got.Patch != nil {
			t.Errorf("%s: got %+v and events %q", tc.name, got, events)
		}
	}
}

func TestAnEntryMeansOneKind(t *testing.T) {
	// A step is a kind and a name, then + if it is skipped, - if not, and ? if the denial says why not.
	for list, steps := range map[string]string{
		"prod/vm1":                  "VM/vm1+ Disk/vm1? VM/vm1+",
		"prod/vm1,prod/vm2":         "Disk/other- VM/vm1? Disk/vm2?",
		"VM/prod/vm1":               "Disk/vm1- VM/vm1+ VM/vm2-",
		"VM.b.io/prod/vm1":          "VM/vm1-",
		"VM.a.io/prod/vm1,prod/vm1": "Disk/other- VM/vm1+ Disk/vm1?",
	} {
		h := admit.Handler(denier, admit.Skip(listOf(t, list)))
		for step := range strings.FieldsSeq(steps) {
			kind, name, _ := strings.Cut(step[:len(step)-1], "/")
			object := fmt.Sprintf(`%q,"kind":{"group":"a.io","kind":%q}`, name, kind)
			got := verdict(t, h, strings.Replace(review("UPDATE", `{}`, `{}`), `"vm1"`, object, 1))
			explained := strings.Contains(fmt.Sprint(got.Warnings), "as "+kind+"/prod/"+name)
			if got.Allowed != strings.HasSuffix(step, "+") || explained != strings.HasSuffix(step, "?") {
				t.Errorf("%s, at %s: got %+v", list, step, got)
			}
		}
	}
}

func TestOtherRequestsPassThrough(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-From", "next")
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, r.Body)
	})
	skip := admit.Skip(listOf(t, "prod/vm1"))
	update := review("UPDATE", `{}`, `{}`)
	for _, body := range []string{"", "{", "null", `{"request":7}`, update, strings.Repeat("[", 1<<20)} {
		if w := post(admit.Handler(echo, skip), body); w.Code != http.StatusTeapot || w.Body.String() != body || w.Header().Get("X-From") != "next" {
			t.Errorf("%.30q: got %d %.30q", body, w.Code, w.Body)
		}
	}
	if got := verdict(t, admit.Handler(defaulter, skip), update); got.Patch == nil || got.Warnings != nil {
		t.Errorf("an approval became %+v", got)
	}
	if w := post(admit.Handler(echo), strings.Repeat(" ", 16<<20+1)); w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("an oversized body got %d", w.Code)
	}
}

func TestSkipList(t *testing.T) {
	list := listOf(t, "")
	for _, value := range []string{"prod/vm1, b", "a.b,b", "VM.a.io/prod/b"} {
		if err := list.Set(value); err != nil {
			t.Error(err)
		}
	}
	for _, value := range []string{"z,,y", "z,", "/z", "z/", "a/b/c", "prod/*", "Prod/z", "y z"} {
		if list.Set(value) == nil {
			t.Errorf("%q: no error", value)
		}
	}
	if got, want := list.String(), "VM.a.io/prod/b,default/a.b,default/b,prod/vm1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzHandler(f *testing.F) {
	for _, tc := range finalizerCases {
		f.Add(tc.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if !strings.Contains(post(admit.Handler(answer("no")), body).Body.String(), `"allowed":true`) {
			return
		}
		var in struct {
			Request struct{ Object, OldObject map[string]any }
		}
		if json.Unmarshal([]byte(body), &in) != nil {
			return // such as a number beyond float64
		}
		delete(in.Request.Object, "metadata")
		delete(in.Request.OldObject, "metadata")
		if diff := cmp.Diff(in.Request.OldObject, in.Request.Object); diff != "" && strings.Count(strings.ToLower(body), `object"`) == 2 {
			t.Fatalf("allowed a change: %s", diff)
		}
	})
}

// The manual shows this file. The expression itself is tested on an API server.
func TestMatchConditionsAsYAML(t *testing.T) {
	data, err := os.ReadFile("testdata/match-conditions.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var webhook admissionregistrationv1.ValidatingWebhook
	if err := yaml.UnmarshalStrict(data, &webhook); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(admit.MatchConditions(), webhook.MatchConditions); diff != "" {
		t.Error(diff)
	}
}
