package example

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text describes a set of strings.
type Text struct {
	Match    []string // patterns, each of which matches
	Avoid    []string // patterns, none of which does
	Min, Max int      // in characters
}

// Outcome is the end of a search.
type Outcome int

// The outcomes.
const (
	Found   Outcome = iota
	None            // there is provably none
	Unknown         // the search met a limit
)

// Limits on the search for one string.
const (
	MaxLength = 1 << 20 // etcd stores little more
	maxStates = 20_000  // of the patterns together
	maxSteps  = 500_000 // those states, at each length below the least
)

// Find returns a shortest string of the set. It runs the patterns' programs side
// by side on every class of characters that they tell apart, breadth first.
func (t Text) Find() (string, Outcome) {
	switch {
	case t.Min > t.Max:
		return "", None
	case t.Min > MaxLength:
		return "", Unknown
	case len(t.Match)+len(t.Avoid) == 0:
		return strings.Repeat("a", t.Min), Found
	}
	m, err := newMachine(t)
	if err != nil {
		return "", Unknown
	}
	type visit struct {
		state          *state
		length, parent int
		last           rune
	}
	queue := []visit{{state: m.intern(-1, make([]threads, len(m.programs)))}}
	seen := map[visit]bool{}
	for i := 0; i < len(queue); i++ {
		if len(queue) > maxSteps || len(m.states) > maxStates {
			return "", Unknown
		}
		at := queue[i]
		if at.length >= t.Min && m.accepts(at.state) {
			text := make([]rune, at.length)
			for ; at.length > 0; at = queue[at.parent] {
				text[at.length-1] = at.last
			}
			return string(text), Found
		}
		for j, next := range m.successors(at.state) {
			// From the least length on, a longer way to the same state gains nothing.
			if key := (visit{state: next, length: min(at.length+1, t.Min)}); next != nil && at.length < t.Max &&
				!seen[key] {
				seen[key], queue = true, append(queue, visit{next, at.length + 1, i, m.alphabet[j]})
			}
		}
	}
	return "", None
}

// machine is the product of some patterns' programs, built as far as it is run.
type machine struct {
	programs []*syntax.Prog
	wanted   int // so many of the first must match, and the others must not
	alphabet []rune
	states   map[string]*state
}

type state struct {
	previous rune // of the same class as the last character; -1 at the start
	running  []threads
	next     []*state // by letter; nil where no string can be accepted any more
}

// threads is where one program stands.
type threads struct {
	matched bool
	at      []uint32
}

func newMachine(t Text) (*machine, error) {
	m := &machine{wanted: len(t.Match), states: map[string]*state{}}
	for _, pattern := range slices.Concat(t.Match, t.Avoid) {
		re, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			return nil, err
		}
		program, err := syntax.Compile(re.Simplify())
		if err != nil {
			return nil, err
		}
		m.programs = append(m.programs, program)
	}
	m.alphabet = alphabet(m.programs)
	return m, nil
}

// readable is the characters that a witness is made of where it can be, best first.
const readable = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-._/:@+=,;!#$%&()*<>?[]^{|}~ " +
	"'\"\\`é\n\t"

// alphabet returns one character of each class that the programs tell apart.
func alphabet(programs []*syntax.Prog) (letters []rune) {
	var tests []*syntax.Inst
	edges, distinct := []rune{0, 0xE000}, map[string]bool{}
	for _, program := range programs {
		for i, inst := range program.Inst {
			if key := fmt.Sprint(inst.Op, inst.Rune, inst.Arg); len(inst.Rune) > 0 && !distinct[key] {
				distinct[key], tests = true, append(tests, &program.Inst[i])
				for _, r := range inst.Rune {
					edges = append(edges, r, r+1)
					for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
						edges = append(edges, other, other+1)
					}
				}
			}
		}
	}
	slices.Sort(edges)
	classes := map[string]bool{}
	for _, r := range append([]rune(readable), slices.Compact(edges)...) {
		class := []byte{byte(contextClass(r))}
		for _, test := range tests {
			class = fmt.Append(class, test.MatchRune(r))
		}
		if utf8.ValidRune(r) && !classes[string(class)] {
			classes[string(class)], letters = true, append(letters, r)
		}
	}
	return letters
}

// contextClass returns a character that ^, $ and \b cannot tell from r.
func contextClass(r rune) rune {
	switch {
	case r == '\n':
		return r
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

func (m *machine) intern(previous rune, running []threads) *state {
	key := fmt.Sprint(previous, running)
	m.states[key] = cmp.Or(m.states[key], &state{previous: previous, running: running})
	return m.states[key]
}

func (m *machine) successors(s *state) []*state {
	if s.next != nil {
		return s.next
	}
	s.next = make([]*state, len(m.alphabet))
	for j, r := range m.alphabet {
		running, alive := make([]threads, len(m.programs)), true
		for i, program := range m.programs {
			running[i] = s.running[i].step(program, s.previous, r)
			hopeless := !running[i].matched && len(running[i].at) == 0 && program.StartCond()&syntax.EmptyBeginText != 0
			alive = alive && (i < m.wanted && !hopeless || i >= m.wanted && !running[i].matched)
		}
		if alive {
			s.next[j] = m.intern(contextClass(r), running)
		}
	}
	return s.next
}

func (m *machine) accepts(s *state) bool {
	for i, program := range m.programs {
		if s.running[i].step(program, s.previous, -1).matched != (i < m.wanted) {
			return false
		}
	}
	return true
}

// step moves over one character, or over the end of the text if r is -1. A
// pattern may match anywhere, so a new thread starts at every character.
func (t threads) step(program *syntax.Prog, previous, r rune) (next threads) {
	if t.matched {
		return t
	}
	context, seen := syntax.EmptyOpContext(previous, r), map[uint32]bool{}
	for stack := append([]uint32{uint32(program.Start)}, t.at...); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return threads{matched: true}
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			if r >= 0 && inst.MatchRune(r) {
				next.at = append(next.at, inst.Out)
			}
		}
	}
	slices.Sort(next.at)
	next.at = slices.Compact(next.at)
	return next
}
