package convplan

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

type move struct {
	marker.Move
	pos   token.Pos
	paths [2][]model.Path
	first [2]bool // the side's path ends in [0]
}

func (m move) isJoin() bool { return len(m.paths[Spoke])+len(m.paths[Hub]) > 2 }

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
		if err := pl.resolveMove(&m, ts, claims); err != nil {
			pl.api.Diags.Errorf(m.pos, "+nilsafe:move: %v", err)
		} else {
			moves = append(moves, m)
		}
	}
	for _, m := range moves {
		for side := range Side(2) {
			for _, path := range m.paths[side] {
				if (m.Via != "" || m.Key != "" || m.first != [2]bool{}) && claims.passes(side, path) {
					pl.api.Diags.Errorf(m.pos, "+nilsafe:move: %s converts the whole field, "+
						"so no other move can reach into it", cmp.Or(m.Via, "this move"))
				}
			}
		}
	}
	return moves
}

func (pl *planner) resolveMove(m *move, ts [2]types.Type, claims *taken) (err error) {
	for side, all := range [2]string{m.From, m.To} {
		for text := range strings.SplitSeq(all, ";") {
			var isFirst bool
			text, isFirst = strings.CutSuffix(strings.TrimSpace(text), "[0]")
			path, fault := pl.resolve(ts[side], text)
			switch {
			case fault != nil && strings.Contains(text, "["):
				fault = errors.New("only [0] can follow a list, and only at the end")
			case fault == nil && slices.Contains(claims[side], text):
				fault = fmt.Errorf("another move already has %s", text)
			}
			if fault != nil {
				err = cmp.Or(err, fmt.Errorf("%s=%s: %w", [2]string{"from", "to"}[side], text, fault))
				continue
			}
			m.paths[side], m.first[side] = append(m.paths[side], path), m.first[side] || isFirst
			claims[side] = append(claims[side], text)
		}
	}
	switch hasIndex := m.first[Spoke] || m.first[Hub]; {
	case err != nil:
	case m.isJoin() && m.Via == "":
		err = errors.New("several fields need via=NAME, whose functions split and join them")
	case hasIndex && (m.Via != "" || m.Key != "" || m.first[Spoke] == m.first[Hub]):
		err = errors.New(
			"[0] pairs a single value with the first of a list, so it stands on one side, and without via or key")
	}
	return err
}

// resolve follows dotted JSON names from a struct.
func (pl *planner) resolve(t types.Type, text string) (model.Path, error) {
	if whole := pl.api.Property(t, text); whole != nil && !isMetadata(whole) {
		return whole, nil
	}
	var path model.Path
	for part := range strings.SplitSeq(text, ".") {
		if !pl.api.IsObject(t) {
			return nil, fmt.Errorf("%s is no struct, and a move crosses no list or map; "+
				"put the marker on the type of the items", JSONPath(path))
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
// It returns nil if they fit neither.
func (pl *planner) viaStep(ts [2]types.Type, via string) *Step {
	s, h := model.Deref(ts[Spoke]), model.Deref(ts[Hub])
	if pl.declares(via+Spoke.Suffix(), []types.Type{s}, []types.Type{h}) &&
		pl.declares(via+Hub.Suffix(), []types.Type{h}, []types.Type{s}) {
		return &Step{Op: Via, Via: via}
	}
	if sameContainer(s, h) && model.Elem(model.Core(s)) == nil {
		if elem := pl.viaStep([2]types.Type{model.Elem(s), model.Elem(h)}, via); elem != nil {
			return &Step{Op: Each, Elem: elem}
		}
	}
	return nil
}

// join checks functions that take and return each field of a move, or a pointer to it.
func (pl *planner) join(p *Pair, m move) error {
	j := &Join{Paths: m.paths, Via: m.Via}
	// written returns the types that the user chose for the fields, where they fit.
	written := func(tuple *types.Tuple, paths []model.Path) (ts []types.Type) {
		for i, path := range paths {
			t := model.Deref(path.Last().Type())
			if i < tuple.Len() && types.Identical(tuple.At(i).Type(), types.NewPointer(t)) {
				t = tuple.At(i).Type()
			}
			ts = append(ts, t)
		}
		return ts
	}
	for from := range Side(2) {
		f, ok := pl.Packages[Spoke].Package.Types.Scope().Lookup(m.Via + from.Suffix()).(*types.Func)
		if !ok || !model.IsFallible(f, written(f.Signature().Params(), m.paths[from]),
			written(f.Signature().Results(), m.paths[from.Other()])) {
			return fmt.Errorf("via=%s needs %s and %s in this package; each value may be a pointer or not", m.Via,
				pl.wanted(m, Spoke), pl.wanted(m, Hub))
		}
		j.Signatures[from] = f.Signature()
	}
	p.Joins = append(p.Joins, j)
	return nil
}

// wanted spells the function that a move needs.
func (pl *planner) wanted(m move, from Side) string {
	spell := func(path model.Path) string {
		if m.isJoin() {
			return pl.local(path.Last().Type())
		}
		return pl.local(model.Deref(path.Last().Type()))
	}
	var params, results []string
	for _, path := range m.paths[from] {
		name := "in"
		if m.isJoin() && token.IsIdentifier(path.Last().JSON) {
			name = path.Last().JSON
		}
		params = append(params, name+" "+spell(path))
	}
	for _, path := range m.paths[from.Other()] {
		results = append(results, spell(path))
	}
	return fmt.Sprintf("func %s%s(%s) (%s, error)", m.Via, from.Suffix(), strings.Join(params, ", "),
		strings.Join(results, ", "))
}

// resolveHooks finds the functions that +nilsafe:after names, above a struct or one of its fields.
func (pl *planner) resolveHooks(p *Pair) {
	d := pl.api.Decl(p.Types[Spoke])
	if d == nil || d.Source == pl.Packages[Hub].Package {
		return
	}
	markers := slices.Clone(d.Markers.Ours)
	for _, f := range pl.api.Struct(p.Types[Spoke]).Fields {
		markers = append(markers, f.Markers.Ours...)
	}
	ts := [2]types.Type{types.NewPointer(p.Types[Spoke]), types.NewPointer(p.Types[Hub])}
	for after, pos := range marker.All[marker.After](markers) {
		pl.used[pos] = true
		declared, fitting := 0, 0
		for from := range Side(2) {
			hook := string(after) + from.Suffix()
			if pl.Packages[Spoke].Package.Types.Scope().Lookup(hook) == nil {
				continue
			}
			if declared++; pl.declares(hook, []types.Type{ts[from], ts[from.Other()]}, nil) {
				fitting++
			}
			if !slices.Contains(p.After[from], hook) {
				p.After[from] = append(p.After[from], hook)
			}
		}
		if fitting == 0 || fitting < declared {
			pl.api.Diags.Errorf(pos, "+nilsafe:after=%s needs func %[1]sToHub(in %[2]s, out %[3]s) error, "+
				"func %[1]sFromHub(in %[3]s, out %[2]s) error, or both, in this package",
				after, pl.local(ts[Spoke]), pl.local(ts[Hub]))
		}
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
