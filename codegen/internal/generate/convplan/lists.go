package convplan

import (
	"fmt"
	"go/types"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// firstStep plans a single value and the first item of a list.
func (pl *planner) firstStep(s site, m move) (*Step, error) {
	step := &Step{Op: First, List: Spoke}
	if m.first[Hub] {
		step.List = Hub
	}
	if t := model.Deref(s.types[step.List]); !isList(t) {
		return nil, fmt.Errorf("[0] needs a list, and %s is %s", JSONPath(m.paths[step.List][0]), name(t))
	}
	var err error
	step.Elem, err = pl.step(s.into(step.List))
	return step, err
}

// keyedStep plans a map and a list whose items hold its keys.
func (pl *planner) keyedStep(s site, m move) (*Step, error) {
	step := &Step{Op: Keyed, List: Spoke}
	if model.IsMap(model.Deref(s.types[Spoke])) {
		step.List = Hub
	}
	list, dictionary := model.Deref(s.types[step.List]), model.Deref(s.types[step.List.Other()])
	if !isList(list) || !model.IsMap(dictionary) || !pl.api.IsObject(model.Deref(model.Elem(list))) {
		return nil, fmt.Errorf("key=%s pairs a map with a list of structs, and it is %s here and %s in the hub", m.Key,
			name(s.types[Spoke]), name(s.types[Hub]))
	}
	item, inner := model.Deref(model.Elem(list)), s.into(Spoke, Hub)
	if step.Key = pl.api.Property(item, m.Key); step.Key == nil {
		return nil, fmt.Errorf("key=%s: %s has no field with that JSON name", m.Key, name(item))
	}
	if key := model.Deref(step.Key.Last().Type()); !isString(key) ||
		!isString(dictionary.Underlying().(*types.Map).Key()) {
		return nil, fmt.Errorf("key=%s: it is %s, and the keys of a map are strings; convert the field with via=NAME",
			m.Key, name(key))
	}
	inner.claims[step.List] = []string{m.Key}
	if m.Value == "" {
		if value := model.Deref(model.Elem(dictionary)); !pl.api.IsObject(value) {
			return nil, fmt.Errorf("the map holds %s, which is no struct; name the field of %s that takes it with "+
				"value=FIELD", name(value), name(item))
		}
	} else {
		if step.Value = pl.api.Property(item, m.Value); step.Value == nil || m.Value == m.Key {
			return nil, fmt.Errorf("value=%s: %s has no field with that JSON name besides its key", m.Value, name(item))
		}
		rest, claims := &Pair{Types: inner.types}, inner.claims
		claims[step.List] = []string{m.Key, m.Value}
		for _, path := range pl.api.Properties(item) {
			pl.leave(rest, step.List, path, claims, inner.at)
		}
		f := step.Value.Last()
		step.unlinked, inner.claims = rest.unlinked[step.List], taken{}
		if inner.types[step.List], inner.schemas[step.List] = f.Type(), f.Schema; step.List == Spoke {
			inner.field, inner.at = f, inner.at+"."+f.JSON
		}
	}
	var err error
	step.Elem, err = pl.step(inner)
	return step, err
}

func isString(t types.Type) bool {
	return model.IsBasic(t) && kind(t) == types.String && !model.Marshals(t)
}
