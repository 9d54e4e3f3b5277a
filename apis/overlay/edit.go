package overlay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/decodable"
	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/manifest"
)

// Edit decodes the JSON raw into a T, calls edit, and returns raw with just the
// changes that edit made. Fields that T lacks, zeros that T would omit, the
// order of keys and spellings such as 120s and 1.0 all survive. The result is
// compact, or is raw itself if nothing changed. An error of edit is returned as it is.
//
// A pointer, list or map set to nil is removed. A plain field changed to its zero
// is written, even under omitempty, so that no default takes its place; in the
// types of k8s.io, where zero means unset, it is removed.
//
// A list item keeps its unknown fields when it moves or changes. It is recognised
// by the list keys that metadata.managedFields shows, by a patchMergeKey tag, by
// its type if it is a condition, by its name, by being unchanged, or by being the
// only item edited, in place and in less than half of its values. If unknown fields
// are at stake and none of these holds, Edit fails and names the path.
func Edit[T any](raw []byte, edit func(*T) error) ([]byte, error) {
	if edit == nil {
		return nil, errors.New("the edit function is nil")
	}
	raw, err := manifest.Text(raw)
	if err != nil {
		return nil, err
	}
	var before, after T
	for _, into := range []*T{&before, &after} {
		if err := decodeStrict(raw, into, kjson.DisallowDuplicateFields); err != nil {
			return nil, err
		}
	}
	if err := edit(&after); err != nil {
		return nil, err
	}
	if _, err := json.Marshal(&after); err != nil { // finds cycles, on which Rewrite would not end
		return nil, fmt.Errorf("encode %T: %w", after, err)
	}
	out, err := jsonedit.Rewrite(raw, reflect.ValueOf(&before).Elem(), reflect.ValueOf(&after).Elem())
	if err != nil || bytes.Equal(out, raw) {
		return out, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, out)
	return compact.Bytes(), err
}

// decodeStrict returns errors that name paths, since a decoder's own may quote a value.
func decodeStrict[T any](data []byte, into *T, checks ...kjson.StrictOption) error {
	faults, err := kjson.UnmarshalStrict(data, into, checks...)
	if err != nil && json.Valid(data) {
		if fault := decodable.Check(data, reflect.TypeFor[T]()); fault != nil {
			err = fault
		}
	}
	if err = errors.Join(append(faults, err)...); err != nil {
		return fmt.Errorf("decode %s: %w", reflect.TypeFor[T](), err)
	}
	return nil
}
