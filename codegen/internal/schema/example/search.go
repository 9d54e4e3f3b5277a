package example

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// MaxTries is how many values one search asks the server about, with the searches inside it.
const MaxTries = 2000

// Query describes a value to look for.
type Query struct {
	// Path, unless it is nil, is a place that must have Value.
	Path  server.Path
	Value server.Value
	// Mentions name the places to vary, and the constants to try there.
	Mentions server.Mentions
	Test     func(server.Value) bool
	Tries    int // 0 for MaxTries
	// DespiteMissingKeys takes a value for legal though a rule reads an unset member of it.
	DespiteMissingKeys bool
}

// Search looks for a legal value that passes a test. It tries each place that is
// mentioned absent, and with each of its candidates.
func (m *Maker) Search(s *server.Schema, q Query) (server.Value, bool) {
	legal := func(v server.Value) bool {
		verdict := s.Create(v)
		return !verdict.Pruned && (v != nil || s.Nullable) &&
			!slices.ContainsFunc(verdict.Errors, func(err *field.Error) bool {
				_, missing := server.MissingKey(err)
				return !missing || !q.DespiteMissingKeys
			})
	}
	start := m.Value(s)
	if q.Path != nil {
		if start, _ = m.With(s, nil, q.Path, q.Value); start == server.Absent {
			return nil, false
		}
	}
	// The test is the cheaper question, and few values pass it.
	passed := false
	faults := func(v server.Value) int {
		if !q.Test(v) {
			return 2
		}
		if passed = true; !legal(v) {
			return 1
		}
		return 0
	}
	v, found := m.search(s, start, m.moves(s, q.Mentions, q.Path, true), faults, cmp.Or(q.Tries, MaxTries))
	if found || !passed {
		return v, found
	}
	// Another of the schema's constraints is in the way, so vary what those read too.
	return m.search(s, start, m.moves(s, withOwn(s, q.Mentions), q.Path, true), faults, cmp.Or(q.Tries, MaxTries))
}

// withOwn adds what a schema's own constraints mention.
func withOwn(s *server.Schema, mentions server.Mentions) (all server.Mentions) {
	all.Add(mentions)
	all.Add(Mentioned(s.Props))
	for _, rule := range s.Rules() {
		all.Add(rule.Mentions)
	}
	return all
}

// repair makes a value meet the constraints that tie its parts together. It leaves the pinned path as it is.
func (m *Maker) repair(s *server.Schema, v server.Value, pinned server.Path) (server.Value, bool) {
	hasLogic := len(branches(s.Props))+len(s.Enum) > 0 || s.MaxProperties != nil
	if !hasLogic && (len(s.XValidations) == 0 || len(s.XValidations) > 1 && s.MeetsOwnRules(s.Stored(v))) {
		return v, true
	}
	var mentions server.Mentions
	failed := map[*server.Rule]bool{}
	faults := func(v server.Value) (n int) {
		stored := s.Stored(v)
		for _, rule := range s.Rules() {
			if rule.Check(stored, nil) != nil {
				n, failed[rule] = n+1, true
			}
		}
		if n == 0 && hasLogic {
			n = len(s.Create(v).Errors)
		}
		return n
	}
	if faults(v) == 0 {
		return v, true
	}
	// Moves reach only a list's first item, so a rule on all items needs the others to be like it.
	if alike := spread(s, v, pinned); faults(alike) == 0 {
		return alike, true
	}
	// Vary what the failing rules read, and go on for as long as that makes others fail.
	mentions.Add(Mentioned(s.Props))
	for before := -1; before < len(failed); {
		before = len(failed)
		for _, rule := range s.Rules() {
			if failed[rule] {
				mentions.Add(rule.Mentions)
			}
		}
		if repaired, ok := m.search(s, v, m.moves(s, mentions, pinned, false), faults, MaxTries/4); ok {
			return repaired, true
		}
	}
	return v, false
}

// spread makes each list on the path hold copies of its first item, under the keys that the others had.
func spread(s *server.Schema, v server.Value, path server.Path) server.Value {
	if len(path) == 0 || s == nil {
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		object := maps.Clone(v)
		if member, set := v[path[0].Name]; set {
			object[path[0].Name] = spread(s.At(path[0]), member, path[1:])
		}
		return object
	case []any:
		if len(v) == 0 {
			return v
		}
		first, isObject := spread(s.Inner(), v[0], path[1:]).(map[string]any)
		list := slices.Clone(v)
		for i := range list {
			if own, ok := v[i].(map[string]any); ok && isObject {
				item := maps.Clone(first)
				for _, key := range s.XListMapKeys {
					if value, set := own[key]; set {
						item[key] = value
					}
				}
				list[i] = item
			}
		}
		return list
	}
	return v
}

// move sets one place.
type move struct {
	path  server.Path
	value server.Value
}

// moves returns the choices for each place that is mentioned, outer places first.
// A repair must not ask for choices of the whole value, since making one repairs it.
func (m *Maker) moves(s *server.Schema, all server.Mentions, pinned server.Path, orWhole bool) (places [][]move) {
	pinned = slices.Clone(pinned)
	for i, step := range pinned {
		if step.Into == server.Map { // only its one entry is pinned
			pinned[i].Into = server.Object
		}
	}
	whole := map[string]bool{}
	var paths []server.Path
	for _, read := range all.Reads {
		for depth := range len(read.Path) + 1 {
			path := read.Path[:depth]
			if _, seen := whole[path.String()]; !seen {
				paths = append(paths, path)
			}
			whole[path.String()] = whole[path.String()] || depth == len(read.Path) && !read.Presence
		}
	}
	for _, path := range paths {
		at := s.At(path...)
		if at == nil && len(path) > 0 && s.At(path[:len(path)-1]...) != nil &&
			s.At(path[:len(path)-1]...).KeepsUnknown {
			at = server.Anything
		}
		overlaps := pinned != nil && (pinned.HasPrefix(path) || path.HasPrefix(pinned))
		if variesWhole := orWhole && whole[""]; at == nil || overlaps || len(path) == 0 && !variesWhole {
			continue
		}
		values := []server.Value{m.Value(at)}
		if whole[path.String()] {
			values = unique(append(values,
				slices.DeleteFunc(m.Candidates(at, all), func(v server.Value) bool { return !Legal(at, v) })...))
		} else if at.Nullable {
			values = append(values, nil)
		}
		if len(path) > 0 {
			values = append(values, server.Absent)
		}
		var choices []move
		for _, v := range values {
			choices = append(choices, move{path, v})
		}
		places = append(places, choices)
	}
	return places
}

// search returns a value without faults. It spends half its tries on the best
// values so far, one move at a time, and the rest on random choices for many
// places at once, which a rule with many conditions needs.
func (m *Maker) search(s *server.Schema, start server.Value, places [][]move, faults func(server.Value) int,
	tries int) (server.Value, bool) {
	if m.depth == 0 {
		m.tries = tries
	}
	m.depth++
	defer func() { m.depth-- }()
	type state struct {
		value  server.Value
		faults int
	}
	var queue []state
	seen := map[string]bool{}
	try := func(v server.Value) bool {
		key := server.JSON(v)
		if seen[key] {
			return false
		}
		m.tries--
		seen[key], queue = true, append(queue, state{v, faults(v)})
		return queue[len(queue)-1].faults == 0
	}
	apply := func(v server.Value, to move) server.Value {
		if to.value == server.Absent && len(s.ValuesAt(v, to.path)) == 0 {
			return v
		}
		v, _ = m.put(s, v, to.path, to.value)
		return v
	}
	if try(start) {
		return start, true
	}
	moves, reserve := slices.Concat(places...), m.tries/2
	for len(queue) > 0 && m.tries > reserve {
		slices.SortStableFunc(queue, func(a, b state) int { return a.faults - b.faults })
		from := queue[0].value
		queue = queue[1:]
		for _, to := range moves {
			if v := apply(from, to); m.tries > 0 && try(v) {
				return v, true
			}
		}
	}
	// An empty queue means that every combination has been tried. Inner searches leave the rest to the outermost.
	for random := rand.New(rand.NewPCG(1, 1)); len(queue) > 0 && m.depth == 1 && m.tries > 0; m.tries-- {
		v := start
		for _, choices := range places {
			if random.IntN(3) > 0 {
				v = apply(v, choices[random.IntN(len(choices))])
			}
		}
		if try(v) {
			return v, true
		}
	}
	return start, false
}
