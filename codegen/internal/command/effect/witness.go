package effect

import (
	"fmt"
	"go/token"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// finding has as its witness the resource with each of the specs, in order. The sample's
// other objects are left out: they may be Secrets.
func (s *sample) finding(rule *finding.Rule, path server.Path, message string, specs []server.Value) finding.Finding {
	kind, objects := s.Object.GroupVersionKind(), make([]any, len(specs))
	for i, spec := range specs {
		objects[i] = s.With(spec).Object
	}
	return finding.Finding{
		Rule: rule, Kind: kind.Kind, Version: kind.Version, Path: path.String(), Subject: path.String(),
		Pos:     token.Position{Filename: s.crd.File, Line: s.crd.LineOf(kind.Version, path)},
		Message: message,
		Witness: func() string { return server.JSON(objects) },
		Outline: func() string { return s.outline(objects) },
	}
}

// outline gives each object as a merge patch on the one before, the first on the sample.
func (s *sample) outline(objects []any) string {
	text, before := fmt.Sprintf("create %s of %s", s.Object.GetName(), s.file), server.JSON(s.Object.Object)
	for i, obj := range objects {
		after := server.JSON(obj)
		patch, _ := jsonpatch.CreateMergePatch([]byte(before), []byte(after)) // both are objects
		if i > 0 {
			text += fmt.Sprintf(", then merge %s", patch)
		} else if after != before {
			text += fmt.Sprintf(" with %s", patch)
		}
		before = after
	}
	return text
}
