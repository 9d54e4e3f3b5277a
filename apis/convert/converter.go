package convert

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Converter converts between any two versions of a kind in its scheme, through
// the hub if need be. It implements the Converter of controller-runtime's
// conversion webhook.
type Converter struct {
	Scheme *runtime.Scheme
}

// ConvertObject converts src into dst, which is of another version.
func (c Converter) ConvertObject(_ context.Context, src, dst runtime.Object) error {
	direct := c.Scheme.Convert(src, dst, nil)
	if !isMissing(direct, src, dst) {
		return direct
	}
	between, err := otherVersions(c.Scheme, src)
	if err != nil {
		return err
	}
	// If src does not convert to a version that leads nowhere, another may do.
	var failed error
	for _, hub := range between {
		if err := c.Scheme.Convert(src, hub, nil); err != nil {
			if failed == nil && !isMissing(err, src, hub) {
				failed = err
			}
		} else if err := c.Scheme.Convert(hub, dst, nil); !isMissing(err, hub, dst) {
			return err
		}
	}
	return cmp.Or(failed, direct)
}

// isMissing reports whether err says that the scheme has no conversion between
// these two, for which it has no error type.
func isMissing(err error, src, dst runtime.Object) bool {
	return err != nil && strings.HasSuffix(err.Error(),
		fmt.Sprintf("(%s) to (%s): unknown conversion", reflect.TypeOf(src).Elem(), reflect.TypeOf(dst).Elem()))
}

// otherVersions returns an empty object of each other version of obj's kind.
func otherVersions(s *runtime.Scheme, obj runtime.Object) ([]runtime.Object, error) {
	kinds, _, err := s.ObjectKinds(obj)
	if err != nil {
		return nil, err
	}
	var others []runtime.Object
	for _, gv := range s.VersionsForGroupKind(kinds[0].GroupKind()) {
		if gv.Version != kinds[0].Version && gv.Version != runtime.APIVersionInternal {
			other, err := s.New(gv.WithKind(kinds[0].Kind))
			if err != nil {
				return nil, err
			}
			others = append(others, other)
		}
	}
	return others, nil
}

// Try converts obj to every other version of its kind that s knows, and returns
// the first error. One stored object that cannot be converted fails every LIST in
// that version, so operator.ServeConversion refuses to store it.
func Try(s *runtime.Scheme, obj runtime.Object) error {
	others, err := otherVersions(s, obj)
	for i := 0; i < len(others) && err == nil; i++ {
		err = Converter{s}.ConvertObject(context.Background(), obj, others[i])
	}
	return err
}
