package children

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/nilsafe/nilsafe/internal/declared"
)

// An objectID names an object, in any version.
type objectID struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

func (id objectID) String() string {
	if id.key.Namespace == "" {
		return id.kind.Kind + " " + id.key.Name
	}
	return id.kind.Kind + " " + id.key.String()
}

// An ownerID is what an owner reference says. A fake client gives objects no UID.
type ownerID struct {
	kind, name string
	uid        types.UID
}

func controllerOf(obj metav1.Object) (id ownerID, ok bool) {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ownerID{ref.Kind, ref.Name, ref.UID}, true
	}
	return ownerID{}, false
}

// A parent is an owner, without its content.
type parent struct {
	id     parentID
	gvk    schema.GroupVersionKind
	goType reflect.Type
}

type parentID struct {
	ownerID
	namespace string
}

func parentOf(owner client.Object, scheme *runtime.Scheme) (parent, error) {
	gvk, err := kindOf(owner, scheme)
	if err != nil {
		return parent{}, err
	}
	id := parentID{ownerID{gvk.Kind, owner.GetName(), owner.GetUID()}, owner.GetNamespace()}
	return parent{id, gvk, reflect.TypeOf(owner)}, nil
}

func (p parent) controls(obj metav1.Object) bool {
	id, _ := controllerOf(obj)
	return id == p.id.ownerID
}

func (p parent) reference() metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: p.gvk.GroupVersion().String(), Kind: p.gvk.Kind, Name: p.id.name, UID: p.id.uid,
		Controller: ptr.To(true), BlockOwnerDeletion: ptr.To(true),
	}
}

func kindOf(obj client.Object, scheme *runtime.Scheme) (schema.GroupVersionKind, error) {
	if v := reflect.ValueOf(obj); v.Kind() != reflect.Pointer || v.IsNil() {
		return schema.GroupVersionKind{}, errors.New("it is nil, or no pointer")
	}
	if scheme == nil {
		return schema.GroupVersionKind{}, errors.New("the scheme is nil")
	}
	return apiutil.GVKForObject(obj, scheme)
}

// newObject returns an empty object of a pointer type.
func newObject(t reflect.Type, gvk schema.GroupVersionKind) client.Object {
	obj := reflect.New(t.Elem()).Interface().(client.Object)
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

// A child is one declared object.
type child struct {
	id     objectID
	gvk    schema.GroupVersionKind
	object client.Object
	zeros  []string
	text   []byte // what object declares
	digest digest // of all that is declared
}

type digest [sha256.Size]byte

func newChild(obj client.Object, scheme *runtime.Scheme) (*child, error) {
	c, err := &child{}, error(nil)
	c.object, c.zeros = unwrap(obj)
	if c.gvk, err = kindOf(c.object, scheme); err != nil {
		return nil, err
	}
	c.id = objectID{c.gvk.GroupKind(), client.ObjectKeyFromObject(c.object)}
	if c.text, err = declared.Append(make([]byte, 0, 512), c.object); err != nil {
		return nil, fmt.Errorf("%s: %w", c.id, err)
	}
	all := append(c.text, c.gvk.Version...)
	for _, path := range c.zeros {
		all = append(append(all, 0), path...)
	}
	c.digest = sha256.Sum256(all)
	return c, nil
}

// declare checks all the children before any is written.
func (s *Set) declare(p parent, objects []client.Object, prune bool) ([]*child, error) {
	all, seen := make([]*child, len(objects)), make(map[objectID]bool, len(objects))
	for i, obj := range objects {
		c, err := newChild(obj, s.client.Scheme())
		if err != nil {
			return nil, fmt.Errorf("child %d: %w", i, err)
		}
		switch err = s.place(p, c); {
		case err != nil:
		case c.id.key.Name == "":
			err = errors.New("it has no name, by which to find it again")
		case seen[c.id]:
			err = errors.New("it is declared twice")
		case prune && !s.has(c.id.kind):
			err = errors.New("its kind was not given to New, so it would never be deleted; add it there, or use Apply")
		case len(c.zeros) > 0:
			_, err = c.content()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.id, err)
		}
		all[i], seen[c.id] = c, true
	}
	return all, nil
}

// place gives a child its namespace, if it can have that owner.
func (s *Set) place(p parent, c *child) error {
	const remedy = "apply it with children.Config, and delete it under a finalizer"
	key, home := &c.id.key, p.id.namespace
	namespaced, err := s.isNamespaced(c.gvk, cmp.Or(key.Namespace, home) != "")
	switch {
	case err != nil:
		return err
	case !namespaced && home != "":
		return errors.New("it is cluster-scoped, so it cannot have an owner in a namespace; " + remedy)
	case !namespaced:
		key.Namespace = ""
	case key.Namespace == "" && home == "":
		return errors.New("it needs a namespace, and its owner has none")
	case key.Namespace == "":
		key.Namespace = home
	case home != "" && key.Namespace != home:
		return errors.New("it cannot have an owner in another namespace; " + remedy)
	}
	return nil
}

// isNamespaced returns likely for a kind that the client cannot map. A fake client maps
// none, and a real one fails at the first request.
func (s *Set) isNamespaced(gvk schema.GroupVersionKind, likely bool) (bool, error) {
	if known, ok := s.scopes.Load(gvk); ok {
		return known.(bool), nil
	}
	mapping, err := s.client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if meta.IsNoMatchError(err) {
		return likely, nil
	} else if err != nil {
		return false, err
	}
	namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
	s.scopes.Store(gvk, namespaced)
	return namespaced, nil
}

// as returns the server's object in the Go type t, or as it is if t cannot decode it.
func as(t reflect.Type, obj *unstructured.Unstructured) client.Object {
	typed := newObject(t, obj.GroupVersionKind())
	if _, ok := typed.(*unstructured.Unstructured); ok {
		return obj
	}
	if text, err := obj.MarshalJSON(); err != nil || json.Unmarshal(text, typed) != nil {
		return obj
	}
	return typed
}
