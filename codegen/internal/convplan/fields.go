package convplan

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
)

// taken holds, for each side, the dotted paths below a struct that moves have
// claimed, so that they are not paired by name as well.
type taken [2][]string

// below returns the claims inside the given fields.
func (t taken) below(paths [2]model.Path) (inner taken) {
	for side := range Side(2) {
		for _, claim := range t[side] {
			if rest, ok := strings.CutPrefix(claim, JSONPath(paths[side])+"."); ok {
				inner[side] = append(inner[side], rest)
			}
		}
	}
	return inner
}

func (t taken) empty() bool { return len(t[Spoke])+len(t[Hub]) == 0 }

func (t taken) holds(side Side, path model.Path) bool {
	return slices.Contains(t[side], JSONPath(path))
}

func (t taken) passes(side Side, path model.Path) bool {
	return slices.ContainsFunc(t[side], func(claim string) bool { return strings.HasPrefix(claim, JSONPath(path)+".") })
}

type pairKey struct {
	types [2]types.Type
	taken string
}

// pair plans two structs. at is their path in the old version, for messages.
func (pl *planner) pair(ts [2]types.Type, outer taken, at string) *Pair {
	ts = [2]types.Type{types.Unalias(ts[Spoke]), types.Unalias(ts[Hub])}
	key := pairKey{ts, fmt.Sprintf("%q", outer)}
	if p := pl.pairs[key]; p != nil {
		return p
	}
	p := &Pair{Types: ts}
	pl.pairs[key] = p
	pl.Pairs = append(pl.Pairs, p)

	claims := taken{slices.Clone(outer[Spoke]), slices.Clone(outer[Hub])}
	moves := pl.resolveMoves(ts, &claims)

	hubFields := map[string]model.Path{}
	for _, path := range pl.api.Properties(ts[Hub]) {
		hubFields[path.Last().JSON] = path
	}
	root := at == ""
	for _, path := range pl.api.Properties(ts[Spoke]) {
		f := path.Last()
		other := hubFields[f.JSON]
		if root && isMetadata(path) {
			delete(hubFields, f.JSON)
		} else if other == nil || f.Stashed() || claims.holds(Spoke, path) || claims.holds(Hub, other) {
			pl.leave(p, Spoke, path, claims, at)
			if d := pl.api.Decl(ts[Spoke]); f.Stashed() && other != nil && !claims.holds(Hub, other) && (d == nil || !marker.Has[marker.After](d.Markers.Ours)) {
				pl.api.Diags.Notef(f.Pos(), "%s is stashed, so the hub's field of that name never gets its value; if they mean the same, remove +nilsafe:stash", f.JSON)
			}
		} else {
			delete(hubFields, f.JSON)
			pl.link(p, [2]model.Path{path, other}, claims, "", f.Pos(), at)
		}
	}
	for _, path := range pl.api.Properties(ts[Hub]) {
		if hubFields[path.Last().JSON] != nil {
			pl.leave(p, Hub, path, claims, at)
		}
	}
	for _, m := range moves {
		pl.link(p, m.paths, claims, m.Via, m.pos, at)
	}
	pl.resolveHooks(p)
	return p
}

func isMetadata(path model.Path) bool {
	return slices.ContainsFunc(path, func(f *model.Field) bool { return model.IsMeta(f.Type()) })
}

func (pl *planner) link(p *Pair, paths [2]model.Path, claims taken, via string, pos token.Pos, at string) {
	at = strings.TrimPrefix(at+"."+JSONPath(paths[Spoke]), ".")
	ts := [2]types.Type{paths[Spoke].Last().Type(), paths[Hub].Last().Type()}
	var step *Step
	var err error
	if via != "" {
		step, err = pl.viaStep(ts, via)
	} else if step, err = pl.step(ts, claims.below(paths), at, 0); err != nil {
		err = fmt.Errorf("%w; convert it with +nilsafe:move:from=%s,to=%s,via=NAME on %s",
			err, JSONPath(paths[Spoke]), JSONPath(paths[Hub]), name(p.Types[Spoke]))
	}
	if err != nil {
		pl.api.Diags.Errorf(pos, "%s: %v", at, err)
		return
	}
	p.Links = append(p.Links, &Link{paths, step})
	// A plain struct whose last value a client clears becomes a nil pointer, though nobody deleted it.
	for side := range Side(2) {
		if step.Op == Object && model.IsPointer(ts[side]) && !model.IsPointer(ts[side.Other()]) {
			pl.hint(side, p.Types[side], paths[side], func(h *Hint) { h.Implied = true })
		}
	}
}

// leave deals with a field that has no namesake to pair with.
func (pl *planner) leave(p *Pair, side Side, path model.Path, claims taken, at string) {
	f := path.Last()
	switch {
	case claims.holds(side, path):
		if f.Stashed() && side == Spoke {
			pl.api.Diags.Errorf(f.Pos(), "%s is both moved and stashed; keep one marker", f.Name())
		}
	case claims.passes(side, path):
		pl.hint(side, p.Types[side], path, func(h *Hint) { h.Implied = true })
		for _, inner := range pl.api.Properties(model.Deref(f.Type())) {
			pl.leave(p, side, slices.Concat(path, inner), claims, at)
		}
	case side == Hub || slices.ContainsFunc(path, func(f *model.Field) bool { return f.Stashed() }):
		p.unlinked[side] = append(p.unlinked[side], path)
	default:
		pl.api.Diags.Errorf(f.Pos(), "%s: the hub has no place for it, so a controller would never see its value; "+
			"say where it went with +nilsafe:move:from=%s,to=NEW on %s, or mark the field +nilsafe:stash",
			strings.TrimPrefix(at+"."+JSONPath(path), "."), JSONPath(path), name(p.Types[Spoke]))
	}
}

func name(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// maxNesting ends a type such as "type T []T".
const maxNesting = 32

// step plans a value that needs no function of the user's.
func (pl *planner) step(ts [2]types.Type, claims taken, at string, depth int) (*Step, error) {
	s, h := model.Deref(ts[Spoke]), model.Deref(ts[Hub])
	marshals := model.Marshals(s) || model.Marshals(h)
	switch {
	case types.Identical(s, h) && claims.empty():
		return &Step{Op: Copy}, nil
	case pl.api.IsObject(s) && pl.api.IsObject(h):
		return &Step{Op: Object, Pair: pl.pair([2]types.Type{s, h}, claims, at)}, nil
	case model.IsBasic(s) && model.IsBasic(h) && model.Marshals(s) == model.Marshals(h):
		if kind(s) != kind(h) {
			return nil, fmt.Errorf("it is %s here and %s in the hub, so some values of one do not fit the other", s.Underlying(), h.Underlying())
		}
		return &Step{Op: Cast}, nil
	case model.Marshals(s) && model.Marshals(h) && types.Identical(s.Underlying(), h.Underlying()):
		return &Step{Op: Cast}, nil
	case !marshals && depth < maxNesting && sameContainer(s, h):
		elem, err := pl.step([2]types.Type{model.Elem(s), model.Elem(h)}, taken{}, at+"[*]", depth+1)
		return &Step{Op: Each, Elem: elem}, err
	}
	return nil, fmt.Errorf("it is %s here and %s in the hub", name(s), name(h))
}

// kind takes int for int64: the stash covers the platforms where it is not.
func kind(t types.Type) types.BasicKind {
	switch k := t.Underlying().(*types.Basic).Kind(); k {
	case types.Int:
		return types.Int64
	case types.Uint:
		return types.Uint64
	default:
		return k
	}
}

func sameContainer(s, h types.Type) bool {
	if model.IsMap(s) && model.IsMap(h) {
		sk, hk := s.Underlying().(*types.Map).Key(), h.Underlying().(*types.Map).Key()
		return types.Identical(sk.Underlying(), hk.Underlying())
	}
	return model.IsSlice(s) && model.IsSlice(h) && model.IsBytes(s) == model.IsBytes(h)
}
