package m

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	nebula "example.com/m/apis/apps.nebula-graph.io/v1alpha1"
	flagger "example.com/m/apis/flagger.app/v1beta1"
	chev1 "example.com/m/apis/org.eclipse.che/v1"
	chev2 "example.com/m/apis/org.eclipse.che/v2"
	neon "example.com/m/apis/vm.neon.tech/v1"
)

var builder = runtime.NewSchemeBuilder(nebula.AddToScheme, flagger.AddToScheme, chev1.AddToScheme, chev2.AddToScheme, neon.AddToScheme)

// asStored fixes the two places where a sample is not what an API server would hold.
func asStored(u *unstructured.Unstructured) {
	if u.GetAPIVersion() == "flagger.app/v1alpha1" { // the CRD has no such version
		u.SetAPIVersion("flagger.app/v1beta1")
	}
	if u.GetAPIVersion() == "org.eclipse.che/v1" { // nulls that the schema does not allow
		unstructured.RemoveNestedField(u.Object, "spec", "k8s", "ingressDomain")
		unstructured.RemoveNestedField(u.Object, "spec", "k8s", "tlsSecretName")
	}
}
