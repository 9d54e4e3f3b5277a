package children

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/internal/declared"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// Zero declares the zeros that obj's Go type would omit: Zero(deployment, "spec.paused").
// A field that is set keeps its value. A path may go through list items, as in
// containers[0].tty or containers[*].tty, and through map entries, as in zones["a.b"].size.
//
// The result is for [Set.Sync], [Set.Apply] and [Config] only, which fail if a path leads nowhere.
func Zero(obj client.Object, paths ...string) client.Object {
	obj, earlier := unwrap(obj)
	return &zeroed{obj, slices.Concat(earlier, paths)}
}

type zeroed struct {
	client.Object
	paths []string
}

func (z *zeroed) DeepCopyObject() runtime.Object {
	return &zeroed{z.Object.DeepCopyObject().(client.Object), z.paths}
}

func unwrap(obj client.Object) (_ client.Object, zeros []string) {
	if z, ok := obj.(*zeroed); ok {
		return z.Object, z.paths
	}
	return obj, nil
}

// firstStep matches a name, an index or *, or a quoted name.
var firstStep = regexp.MustCompile(`^(?:\.([^.[\]]+)|\[(\d{1,9}|\*)\]|\[("(?:[^"\\]|\\.)*")\])`)

func declareZero(object map[string]any, t reflect.Type, path string) error {
	_, err := withZero(object, t, "."+path)
	return err
}

// withZero returns tree, which is of the Go type t or nil, with a value at the path.
func withZero(tree any, t reflect.Type, path string) (any, error) {
	t = jsonfield.PointedTo(t)
	if path == "" {
		if tree != nil {
			return tree, nil
		}
		return zeroOf(t)
	}
	step := firstStep.FindStringSubmatch(path)
	if step == nil {
		return nil, errors.New("it is no path such as spec.ports[0].name")
	}
	name, index, rest := step[1], step[2], path[len(step[0]):]
	if quoted, err := strconv.Unquote(step[3]); err == nil {
		name = quoted
	}
	below, err := jsonfield.MemberType(t, name), error(nil)
	object, isObject := tree.(map[string]any)
	list, _ := tree.([]any)
	n, _ := strconv.Atoi(index)
	switch {
	case index == "*" && isObject && is(t, reflect.Map):
		for key := range object {
			if object[key], err = withZero(object[key], below, rest); err != nil {
				return nil, err
			}
		}
	case index == "*" && tree == nil && below != nil: // nothing to set, but a typo should show now
		_, err = withZero(nil, below, rest)
	case index == "*" && list != nil, index != "" && n < len(list):
		for i := 0; i < len(list) && err == nil; i++ {
			if index == "*" || i == n {
				list[i], err = withZero(list[i], below, rest)
			}
		}
	case index != "":
		return nil, fmt.Errorf("there is no item [%s]", index)
	case is(t, reflect.Slice), below == nil && object[name] == nil:
		return nil, fmt.Errorf("the Go type has no field %s", name)
	default:
		member, err := withZero(object[name], below, rest)
		if err != nil || member == nil {
			return tree, err
		}
		if object == nil {
			object = map[string]any{}
		}
		object[name] = member
		return object, nil
	}
	return tree, err
}

func zeroOf(t reflect.Type) (any, error) {
	zero := reflect.Zero(t)
	switch t.Kind() {
	case reflect.Slice:
		zero = reflect.MakeSlice(t, 0, 0)
	case reflect.Map:
		zero = reflect.MakeMap(t)
	}
	tree, err := declared.Tree(zero.Interface())
	if tree == nil {
		return nil, errors.Join(fmt.Errorf("%s has no zero but null", t), err)
	}
	return tree, nil
}

func is(t reflect.Type, kind reflect.Kind) bool { return t != nil && t.Kind() == kind }
