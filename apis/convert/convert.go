// Package convert is what the conversions of "nilsafe gen" call. It keeps the
// values that the other version cannot hold in annotations, the stash, and
// puts them back on return, unless a client has changed that place meanwhile.
//
// operator.ServeConversion serves these conversions and protects the stash. Other
// programs need [Converter], [Try] and [ErrTooLarge]. The rest is for generated
// code. The stash's format is described in docs/stash-format.md.
package convert

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
)

// ErrTooLarge means that the stash would take an object's annotations past the
// API server's limit of 256 KiB. Nothing is ever cut off to make it fit.
var ErrTooLarge = errors.New("what the other version cannot hold does not fit into 256 KiB of annotations")

// Register adds both directions of a conversion to a scheme.
func Register[Spoke, Hub any](
	s *runtime.Scheme,
	toHub func(*Spoke, *Hub) error,
	fromHub func(*Hub, *Spoke) error,
) error {
	return errors.Join(register(s, toHub), register(s, fromHub))
}

func register[In, Out any](s *runtime.Scheme, convert func(*In, *Out) error) error {
	return s.AddGeneratedConversionFunc((*In)(nil), (*Out)(nil), func(in, out any, _ conversion.Scope) error {
		return convert(in.(*In), out.(*Out))
	})
}

// At says in which field an error arose. Calls nest, from the inside out.
func At(field string, err error) error {
	if inner, ok := err.(*fieldError); ok { //nolint:errorlint // one that a hook has wrapped keeps its text
		return &fieldError{field + "." + inner.path, inner.err}
	}
	return &fieldError{field, err}
}

type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return e.path + ": " + e.err.Error() }
func (e *fieldError) Unwrap() error { return e.err }

// failure is the error of a whole conversion.
type failure struct {
	kind, namespace, name, to string
	err                       error
}

func (e *failure) Error() string {
	object := strings.TrimSpace(e.kind + " " + strings.TrimPrefix(e.namespace+"/"+e.name, "/"))
	return fmt.Sprintf("converting %s to %s: %v", object, e.to, e.err)
}

func (e *failure) Unwrap() error { return e.err }
