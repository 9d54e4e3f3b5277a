package admit_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/apis/admit"
)

func Example() {
	validator := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"response":{"allowed":false,"status":{"message":"spec.disks is immutable"}}}`)
	})
	flags := flag.NewFlagSet("controller", flag.ExitOnError)

	var skip admit.SkipList
	flags.Var(&skip, "skip-update-validation-for", "comma-separated `name` or namespace/name")
	webhook := admit.Handler(validator,
		admit.Skip(&skip),
		admit.OnSkip(func(_ context.Context, request *admissionv1.AdmissionRequest, reason string) {
			fmt.Println("skipped", request.Name, "although", reason)
		}),
	)

	if err := flags.Parse([]string{"--skip-update-validation-for=prod/vm1"}); err != nil {
		log.Fatal(err)
	}
	const update = `{"request":{"uid":"1","operation":"UPDATE","namespace":"prod","name":"vm1"}}`
	response := httptest.NewRecorder()
	webhook.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/validate", strings.NewReader(update)))
	fmt.Print(response.Body)
	// Output:
	// skipped vm1 although spec.disks is immutable
	// {"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"1","allowed":true,"warnings":["validation skipped for prod/vm1: spec.disks is immutable"]}}
}

func ExampleRemoveFinalizerPatch() {
	obj := &metav1.ObjectMeta{UID: "7", Finalizers: []string{"example.com/a", "example.com/b"}}
	fmt.Printf("%s\n", admit.RemoveFinalizerPatch(obj, "example.com/b"))
	fmt.Println(admit.RemoveFinalizerPatch(obj, "example.com/c") == nil)
	// Output:
	// [{"op":"test","path":"/metadata/uid","value":"7"},{"op":"test","path":"/metadata/finalizers/1","value":"example.com/b"},{"op":"remove","path":"/metadata/finalizers/1"}]
	// true
}
