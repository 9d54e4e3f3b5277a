package overlay_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

func Example() {
	observed := corev1.PodSpec{EnableServiceLinks: ptr.To(true), DNSPolicy: "ClusterFirst"}
	declared := corev1.PodSpec{EnableServiceLinks: ptr.To(false)}

	changes, err := overlay.Drift(&declared, &observed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(changes)

	if err := overlay.Merge(&observed, &declared); err != nil {
		log.Fatal(err)
	}
	fmt.Println(*observed.EnableServiceLinks, observed.DNSPolicy)
	// Output:
	// [enableServiceLinks differs]
	// false ClusterFirst
}

func ExamplePatch() {
	pod := corev1.PodSpec{HostPID: true, Containers: []corev1.Container{{Name: "app", Image: "shop"}}}
	err := overlay.Patch(&pod, []byte(`{hostPID: false, containers: [{name: app, workingDir: /w}]}`))
	fmt.Println(pod.HostPID, pod.Containers[0].Image, pod.Containers[0].WorkingDir, err)
	// Output: false shop /w <nil>
}

func ExampleEdit() {
	type Spec struct {
		Every metav1.Duration `json:"every"`
		Drain bool            `json:"drain,omitempty"`
	}
	raw := []byte(`{"every":"120s","drain":true,"newer":"a"}`)
	out, err := overlay.Edit(raw, func(s *Spec) error {
		s.Drain = false
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", out)
	// Output: {"every":"120s","drain":false,"newer":"a"}
}

func ExampleYAML() {
	target := []byte(`kind: Installation
spec:
  registry: 'hub:5000' # ours
---
kind: APIServer
spec: {}
`)
	out, err := overlay.YAML(target, []byte("spec: {mtu: 0}"), overlay.Select("Installation", ""))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", out)
	// Output:
	// kind: Installation
	// spec:
	//   registry: 'hub:5000' # ours
	//   mtu: 0
	// ---
	// kind: APIServer
	// spec: {}
}
