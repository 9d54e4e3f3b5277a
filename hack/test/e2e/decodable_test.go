package e2e

import (
	"fmt"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

// The usual CRD refuses what Go cannot decode and someone may well type. A decodable one refuses the odd values too.
func TestDecodable(t *testing.T) {
	m := scratch.New(t)
	m.Write("v1/types.go", `// +groupName=decodable.example.com
package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type Timer struct {
	metav1.TypeMeta   `+"`json:\",inline\"`"+`
	metav1.ObjectMeta `+"`json:\"metadata,omitzero\"`"+`

	Every *metav1.Duration   `+"`json:\"every,omitempty\"`"+`
	At    *metav1.Time       `+"`json:\"at,omitempty\"`"+`
	Size  *resource.Quantity `+"`json:\"size,omitempty\"`"+`
	Port  *uint32            `+"`json:\"port,omitempty\"`"+`
}
`)
	usual := []string{"every: 1d", "every: 9999999h", "port: -1"}
	odd := []string{"at: '2020-01-01t00:00:00z'", "at: []", "size: '1e1.5'"}
	good := []string{"every: 1h30m", "at: '2020-01-01T00:00:00+02:00'", "size: 500Mi", "port: 0", "port: 4294967295"}
	for _, decodable := range []bool{false, true} {
		t.Run(fmt.Sprint(decodable), func(t *testing.T) {
			m.Run(m.Nilsafe, fmt.Sprint("crd:decodable=", decodable), "paths=./v1")
			server.InstallCRDs(t, []byte(m.Read("config/crd/decodable.example.com_timers.yaml")))
			namespace := server.Namespace(t)
			create := func(field string) error {
				text := "{apiVersion: decodable.example.com/v1, kind: Timer, metadata: {generateName: a}, " + field + "}"
				return server.Client.Create(t.Context(), testserver.Objects(t, namespace, []byte(text))[0])
			}
			for _, field := range slices.Concat(usual, odd) {
				if err := create(field); (decodable || slices.Contains(usual, field)) != apierrors.IsInvalid(err) {
					t.Errorf("%s: %v", field, err)
				}
			}
			for _, field := range good {
				must(t, create(field))
			}
		})
	}
}
