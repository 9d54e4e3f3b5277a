package convert

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// Fields is keyed by Go names: "PoolSpec.Rules".
	Fields map[string]Field
	// Convert fills in all of out but its metadata, dropping what has no place.
	Convert func(in *T, out *Other) error
}

// Field is what the stash must know about a field and cannot see in its Go type.
type Field struct {
	// Keys are the JSON names of the fields that identify an item of this list.
	Keys []string
	// Set says that the items of this list are their own keys.
	Set bool
	// Implied says that the absence of this struct does not mean that a client
	// deleted it: it exists only to hold moved fields, or its counterpart is no pointer.
	Implied bool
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

// route is one direction of a Kind.
type route[In, Out any] struct {
	from *Version[In, Out]
	to   *Version[Out, In]
}

func (r route[In, Out]) run(in *In, out *Out) error {
	inType, inMeta := r.from.Meta(in)
	outType, _ := r.to.Meta(out)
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
	return nil
}

func (r route[In, Out]) convert(in *In, out *Out) error {
	if err := r.plain(in, out); err != nil {
		return err
	}
	_, inMeta := r.from.Meta(in)
	restored := restore(reflect.ValueOf(out).Elem(), r.to.Fields, readEntries(inMeta.Annotations, r.to.name()))
	var lost []entry
	var err error
	if len(restored) == 0 {
		lost, err = r.lost(in, out)
	} else if lost, err = r.lostSafely(in, out); err != nil || len(lost) > 0 {
		lost, err = r.vet(in, out, restored, lost, err)
	}
	if err != nil {
		return err
	}
	_, outMeta := r.to.Meta(out)
	return writeEntries(outMeta, r.from.name(), lost)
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
func (r route[In, Out]) lost(in *In, out *Out) ([]entry, error) {
	back := new(In)
	inType, inMeta := r.from.Meta(in)
	backType, backMeta := r.from.Meta(back)
	_, outMeta := r.to.Meta(out)
	meta := *outMeta
	meta.ManagedFields = nil // large, and of no use to a hook
	meta.DeepCopyInto(backMeta)
	if err := r.to.Convert(out, back); err != nil {
		return nil, fmt.Errorf("the result would not convert back: %w", err)
	}
	*backType, *backMeta = *inType, *inMeta
	if r.from.Equal != nil && r.from.Equal(in, back) {
		return nil, nil
	}
	return diff(reflect.ValueOf(in).Elem(), reflect.ValueOf(back).Elem(), r.from.Fields)
}

// lostSafely is lost for an out with restored values, which no schema has
// checked and the user's functions may not expect.
func (r route[In, Out]) lostSafely(in *In, out *Out) (lost []entry, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return r.lost(in, out)
}

// maxTrials bounds the search for bad entries, each step of which converts the
// whole object. It is enough for a hundred bad ones among thousands.
const maxTrials = 1000

// vet makes sure that the restored entries change nothing that the source
// version can see. If they do, it searches out the culprits and makes out
// without them. lost and lostErr are what out, with all of them, gave.
func (r route[In, Out]) vet(in *In, out *Out, restored, lost []entry, lostErr error) ([]entry, error) {
	trial := new(Out)
	if err := r.plain(in, trial); err != nil {
		return nil, err
	}
	unavoidable, err := r.lost(in, trial)
	if err != nil {
		return nil, err
	}
	expected := make(map[entry]bool, len(unavoidable))
	for _, e := range unavoidable {
		expected[e] = true
	}
	harmless := func(lost []entry, err error) bool {
		return err == nil && !slices.ContainsFunc(lost, func(e entry) bool { return !expected[e] })
	}
	if harmless(lost, lostErr) {
		return lost, nil
	}

	*out, lost = *trial, unavoidable
	var kept []entry
	trials := 0
	var admit func(group []entry)
	admit = func(group []entry) {
		if trials++; trials > maxTrials || r.plain(in, trial) != nil {
			return
		}
		candidates := slices.Concat(kept, group)
		restore(reflect.ValueOf(trial).Elem(), r.to.Fields, candidates)
		if now, err := r.lostSafely(in, trial); harmless(now, err) {
			*out, lost, kept = *trial, now, candidates
		} else if half := len(group) / 2; half > 0 {
			admit(group[:half])
			admit(group[half:])
		}
	}
	admit(restored)
	return lost, nil
}
