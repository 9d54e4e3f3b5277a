package convert

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// Kind is one kind in an old version and in the hub, as generated code describes it.
type Kind[Spoke, Hub any] struct {
	Spoke Version[Spoke, Hub]
	Hub   Version[Hub, Spoke]
}

// Version is one side of a [Kind], with the Go type T.
type Version[T, Other any] struct {
	APIVersion, Kind string
	// Meta returns the addresses of an object's metadata.
	Meta func(*T) (*metav1.TypeMeta, *metav1.ObjectMeta)
	// Equal, if set, spares the search for lost values where there are none. It
	// must see every field, and tell nil from empty.
	Equal func(a, b *T) bool
	// Fits, if set, spares converting back as well. It is given what Convert made,
	// and may report true only if that would convert back to in.
	Fits func(in *T, out *Other) bool
	// Paths describes the values that need it.
	Paths *Paths
	// Convert fills in all of out but its metadata, dropping what has no place.
	Convert func(in *T, out *Other) error
}

// ToHub converts in, replacing all of out.
func (k *Kind[Spoke, Hub]) ToHub(in *Spoke, out *Hub) error {
	return route[Spoke, Hub]{&k.Spoke, &k.Hub}.run(in, out)
}

// FromHub converts in, replacing all of out.
func (k *Kind[Spoke, Hub]) FromHub(in *Hub, out *Spoke) error {
	return route[Hub, Spoke]{&k.Hub, &k.Spoke}.run(in, out)
}

// name returns the version without its group.
func (v *Version[T, Other]) name() string {
	return v.APIVersion[strings.LastIndexByte(v.APIVersion, '/')+1:]
}

func (v *Version[T, Other]) hints(other *Other) hints {
	return hints{&v.Paths.root, reflect.ValueOf(other)}
}

// route is one direction of a Kind.
type route[In, Out any] struct {
	from *Version[In, Out]
	to   *Version[Out, In]
}

func (r route[In, Out]) run(in *In, out *Out) error {
	inType, inMeta := r.from.Meta(in)
	outType, outMeta := r.to.Meta(out)
	// An object from a typed client has no apiVersion and gets none, though
	// one that the caller has put on out stays.
	typeMeta := *outType
	if *inType != (metav1.TypeMeta{}) {
		typeMeta = metav1.TypeMeta{APIVersion: r.to.APIVersion, Kind: r.to.Kind}
	}
	if err := r.convert(in, out); err != nil {
		*out = *new(Out)
		return &failure{r.to.Kind, inMeta.Namespace, inMeta.Name, r.to.APIVersion, err}
	}
	*outType = typeMeta
	// The server refuses a reply without metadata, which omitzero would leave out. A
	// zero time with a zone is not zero to omitzero, and is to encoders and DeepEqual.
	if outMeta.Name == "" && reflect.ValueOf(outMeta).Elem().IsZero() {
		if f, _ := jsonfield.ByName(reflect.TypeFor[Out](), "metadata"); f.OmitZero {
			outMeta.CreationTimestamp.Time = time.Time{}.In(time.FixedZone("", 0))
		}
	}
	return nil
}

func (r route[In, Out]) convert(in *In, out *Out) error {
	if err := r.plain(in, out); err != nil {
		return err
	}
	_, inMeta := r.from.Meta(in)
	restored := restore(reflect.ValueOf(out).Elem(), r.to.hints(in), readEntries(inMeta.Annotations, r.to.name()))
	var lost []entry
	var err error
	if len(restored) == 0 {
		if r.from.Fits != nil && r.from.Fits(in, out) {
			return nil
		}
		lost, err = r.lost(in, out, noCollapse)
	} else if lost, err = r.lostSafely(in, out); err != nil || len(lost) > 0 {
		lost, err = r.vet(in, out, restored, lost, err)
	}
	if err != nil {
		return err
	}
	_, outMeta := r.to.Meta(out)
	err = writeEntries(outMeta, r.from.name(), lost)
	if err == nil || !errors.Is(err, ErrTooLarge) {
		return err
	}
	// Subtrees are collapsed by depth, never by size. One apply converts several
	// parts of an object and compares their keys, so no part may be collapsed
	// further than the whole.
	depth := 0
	for _, e := range lost {
		depth = max(depth, strings.Count(e.path, "/")+1)
	}
	for ; depth > 0 && errors.Is(err, ErrTooLarge); depth-- {
		if lost, err = r.lost(in, out, depth); err == nil {
			err = writeEntries(outMeta, r.from.name(), lost)
		}
	}
	return err
}

// plain converts with no regard to the stash, and takes both versions' entries
// off the result: the target's are about to be used, and the source's are stale.
func (r route[In, Out]) plain(in *In, out *Out) error {
	*out = *new(Out)
	_, inMeta := r.from.Meta(in)
	_, outMeta := r.to.Meta(out)
	meta := *inMeta
	meta.Annotations = nil
	meta.DeepCopyInto(outMeta)
	outMeta.Annotations = withoutEntries(inMeta.Annotations, r.from.name(), r.to.name())
	return r.from.Convert(in, out)
}

// lost converts out back and returns an entry for each place where that differs from in.
func (r route[In, Out]) lost(in *In, out *Out, collapseAt int) ([]entry, error) {
	back := new(In)
	inType, inMeta := r.from.Meta(in)
	backType, backMeta := r.from.Meta(back)
	if r.from.Paths.root.Rebuilt { // a hook may read it
		_, outMeta := r.to.Meta(out)
		meta := *outMeta
		meta.ManagedFields = nil // large, and of no use to a hook
		meta.DeepCopyInto(backMeta)
	}
	if err := r.to.Convert(out, back); err != nil {
		return nil, fmt.Errorf("the result would not convert back: %w", err)
	}
	*backType, *backMeta = *inType, *inMeta
	if r.from.Equal != nil && r.from.Equal(in, back) {
		return nil, nil
	}
	return diff(reflect.ValueOf(in).Elem(), reflect.ValueOf(back).Elem(), r.from.hints(out), collapseAt)
}
