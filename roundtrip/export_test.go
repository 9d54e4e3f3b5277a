package roundtrip

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Failures returns the headlines of the findings on which Test would fail.
func Failures(s *runtime.Scheme, opts ...Option) string {
	r, _ := examine(s, opts)
	var lines []string
	for _, f := range r.findings {
		if r.fails(f) {
			lines = append(lines, f.headline())
		}
	}
	return strings.Join(lines, "\n")
}
