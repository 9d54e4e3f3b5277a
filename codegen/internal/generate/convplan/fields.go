package convplan

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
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
	pl.Pairs, pl.open = append(pl.Pairs, p), append(pl.open, p)
	defer func() { pl.open = pl.open[:len(pl.open)-1] }()
	pl.resolveHooks(p)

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
		} else if other == nil || f.Stashed() || isHandled(f) || claims.holds(Spoke, path) || claims.holds(Hub, other) {
			pl.leave(p, Spoke, path, claims, at)
			if f.Stashed() && other != nil && !claims.holds(Hub, other) && !p.hooked() {
				pl.api.Diags.Notef(f.Pos(), "%s is stashed, so the hub's field of that name never gets its value; "+
					"if they mean the same, remove +nilsafe:stash", f.JSON)
			}
		} else {
			delete(hubFields, f.JSON)
			pl.link(p, move{pos: f.Pos(), paths: [2][]model.Path{{path}, {other}}}, claims, at)
		}
	}
	for _, path := range pl.api.Properties(ts[Hub]) {
		if hubFields[path.Last().JSON] != nil {
			pl.leave(p, Hub, path, claims, at)
		}
	}
	for _, m := range moves {
		pl.link(p, m, claims, at)
	}
	return p
}

func isMetadata(path model.Path) bool {
	return slices.ContainsFunc(path, func(f *model.Field) bool { return model.IsMeta(f.Type()) })
}

func isHandled(f *model.Field) bool { return marker.Has[marker.Handled](f.Markers.Ours) }

func (pl *planner) link(p *Pair, m move, claims taken, at string) {
	paths := [2]model.Path{m.paths[Spoke][0], m.paths[Hub][0]}
	fields := [2]*model.Field{paths[Spoke].Last(), paths[Hub].Last()}
	s := site{
		types:   [2]types.Type{fields[Spoke].Type(), fields[Hub].Type()},
		schemas: [2]*server.Schema{fields[Spoke].Schema, fields[Hub].Schema},
		field:   fields[Spoke], claims: claims.below(paths), at: strings.TrimPrefix(at+"."+JSONPath(paths[Spoke]), "."),
	}
	var step *Step
	var err error
	switch {
	case m.Via != "":
		if step = pl.viaStep(s.types, m.Via); step == nil || m.isJoin() {
			if err = pl.join(p, m); err == nil {
				return
			}
		}
	case m.Key != "":
		step, err = pl.keyedStep(s, m)
	case m.first != [2]bool{}:
		step, err = pl.firstStep(s, m)
	default:
		if step, err = pl.step(s); err != nil {
			err = fmt.Errorf("%w; %s on %s", err, suggestMove(paths), name(p.Types[Spoke]))
		}
	}
	if err != nil {
		pl.api.Diags.Errorf(m.pos, "%s: %v", s.at, err)
		return
	}
	p.Links = append(p.Links, &Link{paths, step})
	// A plain struct whose last value a client clears becomes a nil pointer, though nobody deleted it.
	for side := range Side(2) {
		if step.Op == Object && model.IsPointer(s.types[side]) && !model.IsPointer(s.types[side.Other()]) {
			p.implied[side] = append(p.implied[side], paths[side])
		}
	}
}

// suggestMove names the marker that is likely to bridge two fields of different types.
func suggestMove(paths [2]model.Path) string {
	ts := [2]types.Type{model.Deref(paths[Spoke].Last().Type()), model.Deref(paths[Hub].Last().Type())}
	names, how := [2]string{JSONPath(paths[Spoke]), JSONPath(paths[Hub])}, ",via=NAME"
	for side := range Side(2) {
		if model.IsBasic(ts[side]) && kind(ts[side]) == types.Bool && model.IsBasic(ts[side.Other()]) {
			return "pair its values with +nilsafe:value:from=A,to=B on the field, " +
				"or convert it with +nilsafe:move:from=" + names[Spoke] + ",to=" + names[Hub] + how
		}
		switch list, other := ts[side], ts[side.Other()]; {
		case !isList(list):
		case model.IsMap(other):
			how = ",key=FIELD"
		case types.Identical(model.Deref(model.Elem(list)).Underlying(), other.Underlying()):
			names[side], how = names[side]+"[0]", ""
		}
	}
	return fmt.Sprintf("convert it with +nilsafe:move:from=%s,to=%s%s", names[Spoke], names[Hub], how)
}

func isList(t types.Type) bool { return model.IsSlice(t) && !model.IsBytes(t) && !model.Marshals(t) }

// leave deals with a field that has no namesake to pair with.
func (pl *planner) leave(p *Pair, side Side, path model.Path, claims taken, at string) {
	f := path.Last()
	switch {
	case claims.holds(side, path):
		if side == Spoke && (f.Stashed() || isHandled(f)) {
			pl.api.Diags.Errorf(f.Pos(), "%s is both moved and stashed or handled; keep one marker", f.Name())
		}
	case claims.passes(side, path):
		p.implied[side] = append(p.implied[side], path)
		for _, inner := range pl.api.Properties(model.Deref(f.Type())) {
			pl.leave(p, side, slices.Concat(path, inner), claims, at)
		}
	case side == Spoke && slices.ContainsFunc(path, isHandled):
		for _, f := range path {
			for _, pos := range marker.All[marker.Handled](f.Markers.Ours) {
				if pl.used[pos] = true; !slices.ContainsFunc(pl.open, func(p *Pair) bool {
					return len(p.After[Spoke]) > 0
				}) {
					pl.api.Diags.Errorf(pos, "+nilsafe:handled: no hook converts %s to the hub; "+
						"put +nilsafe:after=NAME on its struct and write NAMEToHub", f.JSON)
				}
			}
		}
		fallthrough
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

// A site is a value of each version that is to be paired.
type site struct {
	types   [2]types.Type
	schemas [2]*server.Schema // either may be nil
	field   *model.Field      // the old version's, which holds the value or its list or map
	claims  taken
	at      string // its path in the old version, for messages
	depth   int
}

// into returns the site of the items or values of these sides.
func (s site) into(sides ...Side) site {
	for _, side := range sides {
		s.types[side], s.schemas[side] = model.Elem(model.Deref(s.types[side])), s.schemas[side].At(server.Item)
		if side == Spoke {
			s.at += "[*]"
		}
	}
	s.claims, s.depth = taken{}, s.depth+1
	return s
}

// step plans a value that needs no function of the user's.
func (pl *planner) step(at site) (*Step, error) {
	s, h := model.Deref(at.types[Spoke]), model.Deref(at.types[Hub])
	marshals := model.Marshals(s) || model.Marshals(h)
	bothBasic := model.IsBasic(s) && model.IsBasic(h) && !marshals
	renames := pl.renames(at)
	switch {
	case bothBasic && len(renames) > 0:
		return pl.valuesStep(at, renames), nil
	case types.Identical(s, h) && at.claims.empty() && len(renames) == 0:
		return &Step{Op: Copy}, nil
	case pl.api.IsObject(s) && pl.api.IsObject(h):
		return &Step{Op: Object, Pair: pl.pair([2]types.Type{s, h}, at.claims, at.at)}, nil
	case bothBasic && kind(s) != kind(h):
		return nil, fmt.Errorf("it is %s here and %s in the hub, so some values of one do not fit the other",
			s.Underlying(), h.Underlying())
	case bothBasic:
		return &Step{Op: Cast}, nil
	case model.Marshals(s) && model.Marshals(h) && types.Identical(s.Underlying(), h.Underlying()):
		if !pl.encodeAlike(s, h) {
			return nil, fmt.Errorf("%s and %s have different marshalers, so the same Go value may mean something "+
				"else in the hub", name(s), name(h))
		}
		return &Step{Op: Cast}, nil
	case !marshals && at.depth < maxNesting && sameContainer(s, h):
		elem, err := pl.step(at.into(Spoke, Hub))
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
