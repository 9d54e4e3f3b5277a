package roundtrip

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

const (
	mixes     = 50  // seeded documents for each kind
	mixBudget = 40  // optional values in each
	enumMixes = 100 // documents for each kind that put an enum's value beside its siblings
)

// mix tries documents with many fields, for the faults that take two.
func (k *kind) mix() {
	for variant, except := range []string{"", stageYAML} {
		if doc, ok := (&filler{}).fill(k.root, variant, maxDepth); ok {
			k.judgeMix(doc, except)
		}
	}
	k.mixEnums()
	random := rand.New(rand.NewPCG(1, 1))
	for range min(mixes, 2*len(k.nodes)) {
		if doc, ok := k.mixed(&filler{choose: random.IntN}); ok {
			k.judgeMix(doc, stageYAML)
		}
	}
}

// mixEnums tries each value of an enum with all its siblings set, since code
// that switches on one tends to forget another.
func (k *kind) mixEnums() {
	left := enumMixes
	for _, n := range k.nodes {
		if n.form != leaf || len(n.schema.Enum) < 2 || n.foreign || n.metadata || !n.usable() || n.parent.form != object {
			continue
		}
		filled, _ := (&filler{}).fill(n.parent, 0, 2)
		siblings, _ := filled.(map[string]any)
		for _, v := range n.plain {
			if len(siblings) < 2 || left == 0 || contains(n.faulty, v) {
				continue
			}
			members := maps.Clone(siblings)
			members[n.step().Name] = v
			if doc, ok := n.parent.place(members); ok && n.parent.schema.Fits(members) {
				left--
				k.judgeMix(doc, stageYAML)
			}
		}
	}
}

// mixed returns a document that is filled in around a chosen path.
func (k *kind) mixed(f *filler) (any, bool) {
	f.budget = mixBudget
	n := k.nodes[f.choose(len(k.nodes))]
	for a := n; a.parent != nil; a = a.parent {
		if a == n || !a.usable() || a.metadata {
			n = a.parent
		}
	}
	for n.parent != nil && f.choose(2) == 0 {
		n = n.parent
	}
	v, ok := f.fill(n, 0, maxDepth)
	if !ok {
		return nil, false
	}
	return n.place(v)
}

// judgeMix takes a large document through every stage but one, and reports each
// new fault with as much of the document as it takes.
func (k *kind) judgeMix(doc any, except string) {
	k.documents++
	s, undecodable := k.decode(doc)
	for _, st := range k.stages {
		if st.name == except || undecodable != nil && st.name != stageJSON {
			continue
		}
		losses, err := []loss(nil), undecodable
		if err == nil {
			losses, err = st.try(s)
		}
		if err != nil {
			k.failMix(st, doc, err)
		}
		for _, l := range losses {
			key := findingKey{st.name, l.path.Pattern(), l.fault}
			if k.reported[key] || l.fault.harmless() || k.hasVanished(st, l) {
				continue
			}
			small := k.shrink(doc, func(doc any) bool {
				losses, _ := k.runStage(st, doc)
				i := slices.IndexFunc(losses, func(l loss) bool { return l.fault == key.fault && l.path.Pattern() == key.path })
				if i >= 0 {
					l = losses[i]
				}
				return i >= 0
			})
			k.report(st.name, l, small)
		}
	}
}

// hasVanished reports whether the sweep has seen the same loss, and has yet to place it.
func (k *kind) hasVanished(st *stage, l loss) bool {
	return l.fault == Dropped && slices.ContainsFunc(k.vanished, func(v vanishing) bool {
		return v.stage == st && v.loss.node == l.node
	})
}

func (k *kind) failMix(st *stage, doc any, err error) {
	panicked := isPanic(err)
	if !panicked && (k.crd == nil && st.name == stageConversion || st.name == stageJSON) {
		k.skip("mixes that were refused in the "+st.name+" stage", nil)
		return
	}
	if k.hasFailed(st.name) {
		return
	}
	small := k.shrink(doc, func(doc any) bool {
		_, e := k.runStage(st, doc)
		if e == nil || isPanic(e) != panicked {
			return false
		}
		err = e
		return true
	})
	// The blame goes to the deepest optional value that is left.
	culprit := k.root
	for _, n := range k.nodes {
		if _, ok := jsontree.Get(small, n.path); ok && !n.required && !n.needed {
			culprit = n
		}
	}
	k.report(st.name, st.failure(culprit.path, err), small)
}

// shrink removes from a document all that it can while it stays legal and faulty.
func (k *kind) shrink(doc any, faulty func(any) bool) any {
	var visit func(n *node, path jsontree.Path)
	remove := func(n *node, path jsontree.Path) {
		if n == nil {
			return
		}
		if !n.needed {
			smaller := jsontree.Delete(jsontree.Clone(doc), path)
			if (k.crd == nil || k.crd.Allows(smaller)) && faulty(smaller) {
				doc = smaller
				return
			}
		}
		visit(n, path)
	}
	visit = func(n *node, path jsontree.Path) {
		switch v, _ := jsontree.Get(doc, path); v := v.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				remove(n.member(name), path.With(jsontree.Field(name)))
			}
		case []any:
			for i := range slices.Backward(v) {
				remove(n.elem, path.With(jsontree.Index(i)))
			}
		}
	}
	visit(k.root, nil)
	return doc
}

// seeds returns a few fuzz inputs for each kind.
func (r *run) seeds() [][]byte {
	random := rand.NewChaCha8([32]byte{})
	var seeds [][]byte
	for i, k := range r.kinds {
		for j := 0; j < 4 && k.item == nil; j++ {
			seed := make([]byte, 256)
			_, _ = random.Read(seed) // it never fails
			seed[0] = byte(i)
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// fuzz returns the new faults in the document that the data describes.
func (r *run) fuzz(data []byte) []Finding {
	in := fuzzInput(data)
	k := r.kinds[in.choose(len(r.kinds))]
	if k.item != nil {
		k = k.item
	}
	doc, ok := k.mixed(&filler{choose: in.choose, invent: in.invent})
	if !ok {
		return nil
	}
	// One input must not change what the next one finds.
	known, reported, skipped := len(k.findings), k.reported, k.skipped
	k.reported, k.skipped = maps.Clone(reported), map[string][]string{}
	// Made-up text can only find faults of the YAML library in that stage.
	k.judgeMix(doc, stageYAML)
	found := r.unallowed(k.findings[known:])
	k.findings, k.reported, k.skipped = k.findings[:known], reported, skipped
	return found
}

// A fuzzInput answers questions from its bytes, and with zeros once they run out.
type fuzzInput []byte

func (in *fuzzInput) take(n int) []byte {
	n = min(n, len(*in))
	taken := (*in)[:n]
	*in = (*in)[n:]
	return taken
}

func (in *fuzzInput) choose(n int) int {
	v := 0
	for reach := 1; reach < n; reach <<= 8 {
		for _, b := range in.take(1) {
			v = v<<8 | int(b)
		}
	}
	return v % n
}

// invent offers a string or a number for a field of a plain Go type.
func (in *fuzzInput) invent(n *node) (any, bool) {
	if n.typ == nil || n.custom || n.inside || len(n.plain) == 0 || isBytes(n.typ) || n.field != nil && n.field.Quoted || in.choose(2) == 0 {
		return nil, false
	}
	var v any
	switch jsonType(n.typ) {
	case "string":
		v = strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return '?'
			}
			return r
		}, string(in.take(in.choose(16))))
	case "integer", "number":
		var i int64
		for j, b := range in.take(1 + in.choose(n.typ.Bits()/8)) {
			if i = i<<8 | int64(b); j == 0 {
				i = int64(int8(b))
			}
		}
		if v = i; jsonType(n.typ) == "number" {
			v = float64(int16(i)) / 8
		}
	default:
		return nil, false
	}
	return v, !jsontree.IsZero(v) && n.schema.Allows(v) && n.refuses(v) == nil
}
