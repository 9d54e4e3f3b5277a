package lossiness

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// This file finds where the server refuses an object that was legal, once Go has written it or a rule has read it.

// A kind may have hundreds of rules, and most searches find nothing.
const (
	triesPerRule = 150 // in each search
	// missesPerRule bounds the fruitless searches at places inside a value that a
	// rule takes whole. A pod template has a thousand.
	missesPerRule = 40
)

// rulesOver yields each CEL rule at or above n that reads it, and the node that
// has the rule. A caller that finds what it looks for stops early.
func (w *walker) rulesOver(n *node, wanted func(*server.Rule) bool) iter.Seq2[*node, *server.Rule] {
	return func(yield func(*node, *server.Rule) bool) {
		for above := n; above != nil; above = above.parent {
			path := n.path[len(above.path):]
			for _, rule := range above.schema.Rules() {
				named := rule.Names(path) || above == n
				if !wanted(rule) || !rule.Touches(path) || !named && w.misses[rule] >= missesPerRule {
					continue
				}
				if !yield(above, rule) {
					return
				}
				if !named {
					w.misses[rule]++
				}
			}
		}
	}
}

func anyRule(*server.Rule) bool { return true }

// allows reports whether an object may have v at n. A rule further up forbids a
// value if an object can be made with another value there, and none with this one.
func (w *walker) allows(n *node, v server.Value) bool {
	if !n.schema.Allows(v) {
		return false
	}
	var tried *node
	for above, rule := range w.rulesOver(n, (*server.Rule).RunsOnCreate) {
		if above == n || above == tried {
			continue
		}
		tried = above
		possible := func(v server.Value) bool {
			_, ok := w.maker.With(above.schema, nil, n.path[len(above.path):], v)
			return ok
		}
		if !possible(v) && slices.ContainsFunc(w.maker.Candidates(n.schema, rule.Mentions),
			func(other server.Value) bool { return n.schema.Allows(other) && possible(other) }) {
			return false
		}
	}
	return true
}

// judgeRefusal asks whether the server takes what Go writes at n, which is got, in the place of the declared value.
func (w *walker) judgeRefusal(n *node, declared, got server.Value, what, advice string) {
	refuse := func(why string) *Loss {
		return w.add(n, finding.RefusedFromGo, declared, fmt.Sprintf("%s, and then %s; %s", what, why, advice))
	}
	switch {
	case got == nil && !n.schema.Nullable:
		return // the server drops it, or puts the default there
	case n.inKubernetes():
	case got != server.Absent && !n.schema.Allows(got):
		refuse("the server refuses it: " + server.Reason(n.schema.Create(got).Errors[0]))
		return
	case got == server.Absent && w.leansOn(n), declared == server.Absent && w.crowds(n, got):
		refuse("the server refuses the object around it, for the members that it has")
		return
	}
	for above, rule := range w.rulesOver(n, anyRule) {
		path := n.path[len(above.path):]
		if above == n && (declared == server.Absent || got == server.Absent) {
			continue // a rule compares only values that are there
		}
		breaks := func(v server.Value) bool {
			before, after := above.schema.Stored(v), above.schema.Stored(server.Replace(v, path, declared, got))
			return rule.Check(before, before) == nil && rule.Check(after, before) != nil
		}
		if v, found := w.maker.Search(above.schema, example.Query{Path: path, Value: declared, Mentions: rule.Mentions,
			Test: breaks, Tries: triesPerRule}); found {
			l := refuse("the rule " + short(rule.Rule) + " refuses " +
				map[bool]string{false: "the object", true: "every typed update"}[rule.Transition])
			l.witness, l.test = shown{above, v}, breaks
			return
		}
	}
}

// crowds reports whether one more member, at n, breaks its object's oneOf, not or maxProperties.
func (w *walker) crowds(n *node, v server.Value) bool {
	s, path := n.parent.schema, n.path[len(n.parent.path):]
	if len(s.OneOf) == 0 && s.Not == nil && s.MaxProperties == nil {
		return false
	}
	without, legal := w.maker.With(s, nil, path, server.Absent)
	return legal && !s.Allows(server.Replace(without, path, server.Absent, v))
}

// judgeRewriting tries the values that Go reads in one form and writes in another.
func (w *walker) judgeRewriting(n *node) {
	t := value(n.typ)
	name := typeName(t, n.home().Pkg())
	switch known := model.KnownType(t); {
	case !n.described:
	case known != nil && known.Recode != nil:
		before := len(w.losses)
		for _, v := range append(slices.Clip(known.Spellings), w.maker.Value(n.schema)) {
			if got, err := known.Recode(v); len(w.losses) == before && err == nil && got != nil &&
				!server.Equal(v, got) && n.schema.Allows(v) {
				w.judgeRefusal(n, v, got, fmt.Sprintf("%s gives %s back as %s", name, server.JSON(v), server.JSON(got)),
					"use a string, or allow both spellings")
			}
		}
	case w.encoding(t) == standard && model.IsBytes(t) && n.schema.Type == "array":
		w.judgeRefusal(n, []any{int64(1)}, "AQ==", name+" is written as a base64 string",
			"use []byte for a string, or []int32 for a list")
	case n.field != nil && n.field.Quoted() && !n.schema.Admits("string"):
		w.add(n, finding.RefusedFromGo, anySample{},
			`the tag's ",string" writes a string, which the schema refuses; remove that option`)
	}
}

// judgeRules finds the CEL rules at n that read a field without asking whether it is set.
func (w *walker) judgeRules(n *node) {
	for _, rule := range n.schema.Rules() {
		if !slices.ContainsFunc(rule.Reads, func(read server.Read) bool { return mayBeUnset(n.schema, read) }) {
			continue
		}
		missingKey := func(v server.Value) string {
			stored := n.schema.Stored(v)
			for _, err := range rule.Check(stored, stored) {
				if key, missing := server.MissingKey(err); missing {
					return key
				}
			}
			return ""
		}
		fails := func(v server.Value) bool { return missingKey(v) != "" }
		v, found := w.maker.Search(n.schema, example.Query{
			Mentions: rule.Mentions, Test: fails, Tries: triesPerRule, DespiteMissingKeys: true,
		})
		if !found {
			continue
		}
		key, at := missingKey(v), n
		for _, read := range rule.Reads {
			if i := slices.IndexFunc(read.Path, func(step server.Step) bool {
				return step == server.Step{Name: key}
			}); i >= 0 && at == n {
				at = cmp.Or(w.nodes[n.path.With(read.Path[:i+1]...).String()], n)
			}
		}
		l := w.add(at, finding.RuleReadsUnset, nil, fmt.Sprintf(
			"the rule %s fails with \"no such key\" where %s is unset; test it with has(), "+
				"or make it required or give it a default", short(rule.Rule), key))
		l.witness, l.test = shown{n, v}, fails
	}
}

// ReadByRule returns a CEL rule that would fail for want of a key, were Go to stop writing the field when it is unset.
func (l *Loss) ReadByRule() (rule string, found bool) {
	n := l.witness.at
	if l.witness.value != server.Absent || n.schema.Default != nil {
		return "", false
	}
	for above, rule := range l.walker.rulesOver(n, anyRule) {
		path := n.path[len(above.path):]
		if above == n {
			continue // its own rules do not run while it is unset
		}
		missesKey := func(v server.Value) bool {
			stored := above.schema.Stored(v)
			return slices.ContainsFunc(rule.Check(stored, stored), func(err *field.Error) bool {
				key, missing := server.MissingKey(err)
				return missing && key == n.name
			})
		}
		query := example.Query{Path: path, Value: l.written, Mentions: rule.Mentions, DespiteMissingKeys: true}
		query.Test = func(v server.Value) bool { return missesKey(server.Replace(v, path, l.written, server.Absent)) }
		if _, found := l.walker.maker.Search(above.schema, query); found {
			return short(rule.Rule), true
		}
	}
	return "", false
}

// mayBeUnset reports whether a read passes a member that need not be there.
func mayBeUnset(s *server.Schema, read server.Read) bool {
	path := read.Path
	if read.Presence {
		path = path[:len(path)-1]
	}
	for _, step := range path {
		inner := s.At(step)
		if inner == nil || step.Into == server.Object && !s.Requires(step.Name) && inner.Default == nil {
			return true
		}
		s = inner
	}
	return false
}

// short keeps a default or a rule from drowning its message.
func short(text string) string { return finding.Shorten(strings.Join(strings.Fields(text), " "), 80) }
