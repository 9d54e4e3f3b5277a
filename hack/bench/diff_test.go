//go:build unix

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

const crdHead = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
`

// madeUpCRD has about 600 bytes for each of its fields. One field in a hundred has the given maximum.
func madeUpCRD(fields, maximum int) string {
	var crd strings.Builder
	crd.WriteString(crdHead)
	for i := range fields {
		if i%20 == 0 {
			fmt.Fprintf(&crd, "          s%d:\n            type: object\n            properties:\n", i)
		}
		fmt.Fprintf(&crd, "              f%d:\n                type: integer\n                description: %s\n",
			i, strings.Repeat("Some words. ", 43))
		if i%100 == 0 {
			fmt.Fprintf(&crd, "                maximum: %d\n", maximum)
		}
	}
	return crd.String()
}

// exiting runs a command that exits 1 for its findings.
func exiting(line ...string) []string {
	return append([]string{"sh", "-c", `"$@" >/dev/null; test $? -eq 1`, "sh"}, line...)
}

func withUpgrades(b *testing.B) scratch.Module {
	m := scratch.New(b)
	for dir, fields := range map[string]int{"1x": 1000, "10x": 10_000} {
		m.Write(dir+"/old.yaml", madeUpCRD(fields, 10))
		m.Write(dir+"/new.yaml", madeUpCRD(fields, 5))
	}
	return m
}

func BenchmarkDiffBesideCrdify(b *testing.B) {
	peer, err := exec.LookPath("crdify")
	if err != nil {
		b.Skip("needs crdify on the PATH")
	}
	m := withUpgrades(b)
	b.Run("ours", commands(m, exiting(m.Nilsafe, "diff", "1x/old.yaml", "1x/new.yaml")))
	b.Run("peer", commands(m, exiting(peer, "file://"+m.Dir+"/1x/old.yaml", "file://"+m.Dir+"/1x/new.yaml")))
}

func BenchmarkGrowthOfDiff(b *testing.B) {
	m := withUpgrades(b)
	for _, size := range []string{"10x", "1x"} {
		b.Run(size, commands(m, exiting(m.Nilsafe, "diff", size+"/old.yaml", size+"/new.yaml")))
	}
}

func BenchmarkGrowthOfObjects(b *testing.B) {
	m := withUpgrades(b)
	for size, objects := range map[string]int{"1x": 10_000, "10x": 100_000} {
		var list strings.Builder
		for i := range objects {
			fmt.Fprintf(&list,
				`,{"apiVersion":"example.com/v1","kind":"Thing","metadata":{"name":"t%d"},"s0":{"f0":%d,"f1":1}}`,
				i, i%10)
		}
		m.Write(size+"/objects.json", `{"items":[`+list.String()[1:]+`],"kind":"List"}`)
	}
	for _, size := range []string{"10x", "1x"} {
		b.Run(size, commands(m, exiting(m.Nilsafe, "diff", "--objects", size+"/objects.json",
			"1x/old.yaml", "1x/new.yaml")))
	}
}

func BenchmarkGrowthOfChangedFields(b *testing.B) {
	m := scratch.New(b)
	for size, fields := range map[string]int{"1x": 200, "10x": 2000} {
		for name, maximum := range map[string]int{"old": 10, "new": 5} {
			var crd strings.Builder
			for i := range fields {
				fmt.Fprintf(&crd, "          f%d: {type: integer, maximum: %d}\n", i, maximum)
			}
			m.Write(size+"/"+name+".yaml", crdHead+crd.String())
		}
	}
	for _, size := range []string{"10x", "1x"} {
		b.Run(size, commands(m, exiting(m.Nilsafe, "diff", size+"/old.yaml", size+"/new.yaml")))
	}
}
