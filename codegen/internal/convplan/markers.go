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

type move struct {
	marker.Move
	pos   token.Pos
	paths [2]model.Path
}

// movesOn returns the moves of a type and of the structs that it inlines.
func (pl *planner) movesOn(t types.Type) []move {
	var moves []move
	if d := pl.api.Decl(t); d != nil && d.Source != pl.Packages[Hub].Package {
		for m, pos := range marker.All[marker.Move](d.Markers.Ours) {
			moves = append(moves, move{Move: m, pos: pos})
		}
	}
	for _, f := range pl.api.Struct(t).Fields {
		if f.Inline && !model.IsPointer(f.Type()) {
			moves = append(moves, pl.movesOn(f.Type())...)
		}
	}
	return moves
}

// resolveMoves finds the fields that a struct's moves name, and claims them.
func (pl *planner) resolveMoves(ts [2]types.Type, claims *taken) []move {
	var moves []move
	for _, m := range pl.movesOn(ts[Spoke]) {
		pl.used[m.pos] = true
		ok := true
		for side, text := range [2]string{m.From, m.To} {
			path, err := pl.resolve(ts[side], text)
			if err == nil && slices.Contains(claims[side], text) {
				err = fmt.Errorf("another move already has %s", text)
			}
			if err != nil {
				pl.api.Diags.Errorf(m.pos, "+nilsafe:move: %s=%s: %v", [2]string{"from", "to"}[side], text, err)
				ok = false
				continue
			}
			m.paths[side] = path
			claims[side] = append(claims[side], text)
		}
		if ok {
			moves = append(moves, m)
		}
	}
	for _, m := range moves {
		if m.Via != "" && !claims.below(m.paths).empty() {
			pl.api.Diags.Errorf(m.pos, "+nilsafe:move: %s converts the whole field, so no other move can reach into it", m.Via)
		}
	}
	return moves
}

// resolve follows dotted JSON names from a struct.
func (pl *planner) resolve(t types.Type, text string) (model.Path, error) {
	if whole := pl.api.Property(t, text); whole != nil && !isMetadata(whole) {
		return whole, nil
	}
	var path model.Path
	for part := range strings.SplitSeq(text, ".") {
		if !pl.api.IsObject(t) {
			return nil, fmt.Errorf("%s is no struct, and a move crosses no list or map; put the marker on the type of the items", JSONPath(path))
		}
		next := pl.api.Property(t, part)
		if next == nil {
			return nil, fmt.Errorf("%s has no field with the JSON name %q", name(t), part)
		}
		if isMetadata(next) && model.Embeds(t, "TypeMeta") {
			return nil, fmt.Errorf("%s is the same in every version and cannot move", part)
		}
		path = append(path, next...)
		t = model.Deref(path.Last().Type())
	}
	return path, nil
}

// declares reports whether the old version has a function of that name, which
// takes and returns exactly these types, and then an error.
func (pl *planner) declares(name string, params, results []types.Type) bool {
	f, ok := pl.Packages[Spoke].Package.Types.Scope().Lookup(name).(*types.Func)
	return ok && model.IsFallible(f, params, results)
}

// viaStep checks a pair of functions against a field, or else against its items.
func (pl *planner) viaStep(ts [2]types.Type, via string) (*Step, error) {
	s, h := model.Deref(ts[Spoke]), model.Deref(ts[Hub])
	to, from := via+Spoke.Suffix(), via+Hub.Suffix()
	if pl.declares(to, []types.Type{s}, []types.Type{h}) && pl.declares(from, []types.Type{h}, []types.Type{s}) {
		return &Step{Op: Via, Via: via}, nil
	}
	if sameContainer(s, h) && model.Elem(model.Core(s)) == nil {
		if elem, err := pl.viaStep([2]types.Type{model.Elem(s), model.Elem(h)}, via); err == nil {
			return &Step{Op: Each, Elem: elem}, nil
		}
	}
	return nil, fmt.Errorf("via=%s needs func %s(in %s) (%s, error) and func %s(in %[4]s) (%[3]s, error) in this package",
		via, to, pl.local(s), pl.local(h), from)
}

func (pl *planner) resolveHooks(p *Pair) {
	d := pl.api.Decl(p.Types[Spoke])
	if d == nil || d.Source == pl.Packages[Hub].Package {
		return
	}
	s, h := types.NewPointer(p.Types[Spoke]), types.NewPointer(p.Types[Hub])
	for after, pos := range marker.All[marker.After](d.Markers.Ours) {
		hook := string(after)
		pl.used[pos] = true
		to, from := hook+Spoke.Suffix(), hook+Hub.Suffix()
		if !pl.declares(to, []types.Type{s, h}, nil) || !pl.declares(from, []types.Type{h, s}, nil) {
			pl.api.Diags.Errorf(pos, "+nilsafe:after=%s needs func %s(in %s, out %s) error and func %s(in %[4]s, out %[3]s) error in this package",
				hook, to, pl.local(s), pl.local(h), from)
		}
		p.After = append(p.After, hook)
	}
}

// local spells a type as the old version's package would.
func (pl *planner) local(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == pl.Packages[Spoke].Package.Types {
			return ""
		}
		return p.Name()
	})
}
