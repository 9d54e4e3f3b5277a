package importer

import (
	"bytes"

	fielderrors "k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// maxDefault is the largest default in bytes, with those below it filled in.
// They multiply where each level's default is a list.
const maxDefault = 1 << 20

// setDefault records a schema's default as the server stores it.
func (t *goType) setDefault(s *server.Schema, at schemaPath) error {
	errTooLarge := at.errorf("the default and those below it add up to more than the limit of %d MiB", maxDefault>>20)
	// This estimate is generous. It keeps the filling in from taking all memory.
	if places := bytes.Count(s.Default.Raw, []byte("{")) +
		bytes.Count(s.Default.Raw, []byte("null")); places*t.filled > 64*maxDefault {
		return errTooLarge
	}
	v := s.DefaultValue()
	if v == nil {
		return nil // the server takes null for no default
	}
	if t.fallback = graphicJSON(server.JSON(v)); len(t.fallback) > maxDefault {
		return errTooLarge
	}
	t.filled += len(t.fallback)
	for _, err := range s.Create(v).Errors {
		if err.Type == fielderrors.ErrorTypeTypeInvalid {
			return at.errorf("the default %.60s %s; the API server would refuse this CRD", t.fallback,
				oneLine(server.Reason(err)))
		}
	}
	return nil
}
