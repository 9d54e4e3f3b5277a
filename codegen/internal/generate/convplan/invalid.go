package convplan

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/compat"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// An invalidSearch looks for objects that are legal in one version and illegal
// once they are converted. Package compat and the plan suggest values. Each is put
// in a whole object and converted by a simulation, and the server's code judges
// the object on both sides.
type invalidSearch struct {
	*Plan
	simulation
	kind    *Kind
	schemas [2]*server.Schema
	makers  [2]*example.Maker

	tried    map[string]bool // the objects, as JSON
	refusals []refusal
	hooked   []server.Path // the structs of the result that a hook is given
}

// A refusal is what the server holds against one place of a converted object.
type refusal struct {
	path    server.Path
	reason  string
	missing bool           // it is a required member that is not there
	witness map[string]any // nil for a demand that is neither proved nor broken
}

// maxBreaking is how many values are tried against one demand.
const maxBreaking = 32

// findInvalid reports invalid-after-conversion, in both directions.
func (pl *planner) findInvalid(k *Kind) {
	if pl.api.Diags.Failed() || slices.ContainsFunc(k.Kinds[:], func(k *model.Kind) bool {
		return k.Schema == nil || !k.InCRD() || k.Allows(finding.InvalidAfterConversion)
	}) {
		return
	}
	var schemas [2]*server.Schema
	var makers [2]*example.Maker
	for side, kind := range k.Kinds {
		schemas[side], makers[side] = kind.Schema,
			example.NewMaker(kind.Schema, pl.Packages[side].APIVersion(), kind.Name())
	}
	for from := range Side(2) {
		s := &invalidSearch{
			Plan: pl.Plan, simulation: simulation{pl.api, from}, kind: k, schemas: schemas, makers: makers,
			tried: map[string]bool{},
		}
		s.step(&Step{Op: Object, Pair: k.Pair}, [2]server.Path{})
		for _, p := range k.Fields {
			s.field(p)
			s.step(p.Step, p.Paths)
		}
		s.report()
	}
}

func (s *invalidSearch) schemasAt(paths [2]server.Path) (source, target *server.Schema) {
	return s.schemas[s.from].At(paths[s.from]...), s.schemas[s.from.Other()].At(paths[s.from.Other()]...)
}

// field tries what may make or unmake the field itself, or the struct that it moves to.
func (s *invalidSearch) field(p Paired) {
	source, target := s.schemasAt(p.Paths)
	if source == nil || target == nil {
		return
	}
	at, lands := p.Paths[s.from], p.Paths[s.from.Other()]
	if p.Op == Via || at.String() != lands.String() {
		s.try(at, s.makers[s.from].Value(source))
	}
	if holder := s.schemas[s.from.Other()].At(lands[:len(lands)-1]...); holder.Requires(lands[len(lands)-1].Name) {
		s.try(at, server.Absent)
		s.try(at, zeroOf(model.Deref(p.Fields[s.from].Type())))
	}
}

// step tries a paired value and its items. The fields of a struct have their own turn.
func (s *invalidSearch) step(step *Step, paths [2]server.Path) {
	source, target := s.schemasAt(paths)
	if source == nil || target == nil || step.Op == Via {
		return
	}
	at, maker := paths[s.from], s.makers[s.from]
	switch step.Op {
	case Object:
		if len(step.Pair.After[s.from]) > 0 {
			s.hooked = append(s.hooked, paths[s.from.Other()])
		}
		s.try(at, map[string]any{}, maker.Value(source))
	case Values:
		for _, c := range step.Cases[s.from] {
			s.try(at, c.From)
		}
		s.try(at, maker.Candidates(source, server.Mentions{})...)
	case First:
		s.try(at, maker.Value(source))
	case Keyed:
		s.keyed(step, paths)
	}
	s.demands(step, paths, source, target)
	if step.Elem != nil {
		s.step(step.Elem, s.inner(step, paths))
	}
}

// inner returns the places of the values that a step's Elem converts.
func (s *invalidSearch) inner(step *Step, paths [2]server.Path) [2]server.Path {
	for side := range Side(2) {
		switch isList := s.schemas[side].At(paths[side]...).Type == "array"; {
		case step.Op == First && side != step.List:
		case isList:
			paths[side] = paths[side].With(server.Item).With(stepsOf(step.Value)...)
		default:
			paths[side] = paths[side].With(server.Entry)
		}
	}
	return paths
}

func isUnchanged(server.Read) bool { return true }

// keyed tries the size of a map or list that becomes the other, and the keys of a map.
func (s *invalidSearch) keyed(step *Step, paths [2]server.Path) {
	source, target := s.schemasAt(paths)
	at, maker := paths[s.from], s.makers[s.from]
	s.try(at, maker.Value(source))
	sized := func(bounds server.Props) {
		bounds.XPreserveUnknownFields = new(true)
		s.tryAll(paths, compat.Demands(source, server.Must(&bounds), maker, isUnchanged))
	}
	if step.List == s.from {
		if target.MaxProperties != nil { // the list must not repeat a key
			keyed := *source.Props
			keyed.XListMapKeys = jsonNames(step.Key)
			source = server.Must(&keyed)
		}
		sized(server.Props{MinItems: target.MinProperties, MaxItems: target.MaxProperties})
		return
	}
	sized(server.Props{MinProperties: target.MinItems, MaxProperties: target.MaxItems})
	if source.Values() == nil {
		return
	}
	for _, d := range compat.Demands(server.Must(&server.Props{Type: "string"}),
		target.At(server.Item).At(stepsOf(step.Key)...), maker, isUnchanged) {
		for _, key := range d.Breaking[:min(len(d.Breaking), maxBreaking)] {
			s.try(at.With(server.Step{Name: fmt.Sprint(key), Into: server.Map}), maker.Value(source.Values()))
		}
	}
}

// demands tries the values that break what the target demands and the source does not.
func (s *invalidSearch) demands(step *Step, paths [2]server.Path, source, target *server.Schema) {
	all := compat.Demands(source, target, s.makers[s.from], func(read server.Read) bool {
		_, unchanged := s.sources(step, read)
		return unchanged
	})
	for i, d := range all {
		if d.Changed {
			all[i].Breaking = s.search(step, source, target, d)
		}
		// A function of the user's may see to it, and only running that tells.
		if len(all[i].Breaking) == 0 && (!d.Changed || !step.reaches((*Step).callsUser)) {
			s.refusals = append(s.refusals, refusal{path: paths[s.from.Other()].With(d.Path...), reason: d.Text})
		}
	}
	s.tryAll(paths, all)
}

// search varies the places that decide what a demand reads.
func (s *invalidSearch) search(step *Step, source, target *server.Schema, d compat.Demand) []server.Value {
	mentions := server.Mentions{Constants: d.Mentions.Constants, Patterns: d.Mentions.Patterns}
	for _, read := range d.Mentions.Reads {
		paths, _ := s.sources(step, read)
		for _, path := range paths {
			mentions.Reads = append(mentions.Reads, server.Read{Path: path})
		}
	}
	v, found := s.makers[s.from].Search(source, example.Query{Mentions: mentions, Test: func(v server.Value) bool {
		converted, _ := s.guess(target, nil, s.convert(step, source.Stored(v)))
		return converted != server.Absent && d.Refuses(converted)
	}})
	if !found {
		return nil
	}
	return []server.Value{v}
}

// tryAll tries each demand's values until its place has a witness.
func (s *invalidSearch) tryAll(paths [2]server.Path, demands []compat.Demand) {
	for _, d := range demands {
		for _, v := range d.Breaking[:min(len(d.Breaking), maxBreaking)] {
			if !s.isShown(paths[s.from.Other()].With(d.Path...)) {
				s.try(paths[s.from].With(d.Path...), v)
			}
		}
	}
}

// isShown reports whether a place of the result has a refusal with a witness.
func (s *invalidSearch) isShown(path server.Path) bool {
	return slices.ContainsFunc(s.refusals, func(r refusal) bool {
		return r.witness != nil && len(r.path) == len(path) && r.path.HasPrefix(path)
	})
}

// try converts the smallest object that has each value at the path.
func (s *invalidSearch) try(at server.Path, values ...server.Value) {
	to := s.from.Other()
	for _, v := range values {
		object, legal := s.makers[s.from].Object(at, v)
		text := server.JSON(object)
		if !legal || s.tried[text] {
			continue
		}
		s.tried[text] = true
		read := s.written(s.kind.Kinds[s.from].Type(), s.schemas[s.from].Stored(object))
		converted := s.object(s.kind.Pair, read.(map[string]any))
		converted["apiVersion"], converted["kind"] = s.Packages[to].APIVersion(), s.kind.Kinds[to].Name()
		put(converted, []string{"metadata"}, get(object, []string{"metadata"}))
		result, guessed := s.guess(s.schemas[to], nil, s.written(s.kind.Kinds[to].Type(), converted))
		for _, r := range refusalsOf(s.schemas[to], nil, result) {
			isHere := func(other refusal) bool { return other.path.String() == r.path.String() }
			switch {
			case s.isShown(r.path):
			case slices.ContainsFunc(guessed, func(path server.Path) bool { return overlap(path, r.path) }):
			// The Go type's doing: refused-from-go.
			case slices.ContainsFunc(refusalsOf(s.schemas[s.from], nil, read), isHere):
			default:
				r.witness = object
				s.refusals = append(s.refusals, r)
			}
		}
	}
}

// guess puts a legal value wherever v has a usersResult, and returns those paths too.
func (s *invalidSearch) guess(schema *server.Schema, at server.Path, v server.Value) (_ server.Value,
	guessed []server.Path) {
	part := func(step server.Step, v server.Value) server.Value {
		v, below := s.guess(schema.At(step), at.With(step), v)
		guessed = append(guessed, below...)
		return v
	}
	switch v := v.(type) {
	case usersResult:
		return s.makers[s.from.Other()].Value(cmp.Or(schema, server.Anything)), []server.Path{at}
	case []any:
		list := slices.Clone(v)
		for i := range list {
			list[i] = part(server.Item, list[i])
		}
		return list, guessed
	case map[string]any:
		object := maps.Clone(v)
		for name, member := range v {
			object[name] = part(memberStep(schema, name), member)
		}
		return object, guessed
	}
	return v, nil
}

func memberStep(s *server.Schema, name string) server.Step {
	if s == nil || s.Values() == nil {
		return server.Step{Name: name}
	}
	return server.Step{Name: name, Into: server.Map}
}

// refusalsOf returns the innermost places at which the server refuses a value.
func refusalsOf(s *server.Schema, at server.Path, v server.Value) (all []refusal) {
	if s == nil {
		return nil
	}
	verdict := s.Create(v)
	if verdict.Errors == nil {
		return nil
	}
	switch v := verdict.Stored.(type) {
	case []any:
		for _, item := range v {
			all = append(all, refusalsOf(s.At(server.Item), at.With(server.Item), item)...)
		}
	case map[string]any:
		for _, name := range s.Names() {
			if _, set := v[name]; !set && s.Requires(name) {
				all = append(all, refusal{
					path: at.With(server.Step{Name: name}), reason: "it is required", missing: true,
				})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			step := memberStep(s, name)
			all = append(all, refusalsOf(s.At(step), at.With(step), v[name])...)
		}
	}
	if all == nil {
		return []refusal{{path: at, reason: server.Reason(verdict.Errors[0])}}
	}
	return all
}

func (s *invalidSearch) report() {
	const longest = 200
	rule, from, to := finding.InvalidAfterConversion, s.Packages[s.from].Version, s.Packages[s.from.Other()].Version
	reported := map[token.Pos]bool{}
	// Those with a witness come first, since each field is named once.
	for _, proven := range []bool{true, false} {
		for _, r := range s.refusals {
			pos, paired, allowed := s.blame(r.path)
			hooked := slices.ContainsFunc(s.hooked, func(path server.Path) bool {
				// An absent struct is given to no hook.
				return overlap(path, r.path) && (!r.missing || !path.HasPrefix(r.path))
			})
			// To set a field that nothing else does is what a hook is for.
			if proven != (r.witness != nil) || allowed || reported[pos] || hooked && (!proven || r.missing && !paired) {
				continue
			}
			reported[pos] = true
			where := cmp.Or(r.path.String(), s.kind.Kinds[Spoke].Name())
			if !proven {
				s.api.Diags.Notef(pos, "%s: in %s it must %s, and neither an object of %s that breaks that nor a "+
					"proof that there is none was found; "+
					"judge it, and accept it with +nilsafe:allow=%s [%[5]s]", where, to, r.reason, from, rule)
				continue
			}
			severity, remedy := rule.Severity, "make the schemas agree, or map the value with +nilsafe:value or a via"
			if hooked {
				severity, remedy = diag.Note,
					"if a hook prevents that, which only roundtrip can tell, add +nilsafe:allow="+rule.Name
			} else if r.missing {
				remedy = "make the schemas agree, give it a default, or set it in a hook"
			}
			witness := maps.Clone(r.witness)
			maps.DeleteFunc(witness, func(name string, v any) bool {
				return name == "apiVersion" || name == "kind" ||
					server.Equal(v, map[string]any{"name": example.Name}) && name == "metadata"
			})
			shown := finding.Shorten(server.JSON(witness), longest)
			if witness["status"] != nil {
				shown += " (with its status written to /status, if that is a subresource)"
			}
			s.api.Diags.Addf(severity, pos, "%s: %s is legal in %s and illegal once converted to %s (%s), "+
				"so clients of %[4]s may be unable to update it; %[6]s [%s]",
				where, shown, from, to, finding.Shorten(r.reason, longest), remedy, rule)
		}
	}
}

// blame returns where to report a path of the result: at the old version's field
// if it is paired. +nilsafe:allow counts on either version's fields along the path.
func (s *invalidSearch) blame(path server.Path) (pos token.Pos, paired, allowed bool) {
	api, to := s.api, s.from.Other()
	pos = s.kind.Kinds[Spoke].Pos()
	t := s.kind.Kinds[to].Type()
	for _, step := range path {
		if t = model.Deref(t); step.Into != server.Object && model.Elem(t) != nil {
			t = model.Elem(t)
			continue
		}
		if !api.IsObject(t) || api.Property(t, step.Name) == nil {
			break
		}
		f := api.Property(t, step.Name).Last()
		if t, paired = f.Type(), false; api.Matched[f.Pkg().Path()] {
			pos = f.Pos()
		}
		allowed = allowed || f.Allows(finding.InvalidAfterConversion)
		for _, p := range s.kind.Fields {
			if p.Fields[to] == f && path.HasPrefix(p.Paths[to]) {
				pos, paired = p.Fields[Spoke].Pos(), true
				allowed = allowed || p.Fields[s.from].Allows(finding.InvalidAfterConversion)
			}
		}
	}
	return pos, paired, allowed
}
