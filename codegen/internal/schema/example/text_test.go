package example

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"
)

func randomPattern(r *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "1", "[ab]", "[^a]", ".", `\d`, "^", "$", `\b`, "(?i:A)", `\n`, "(?m:^)"}
	if depth == 0 {
		return atoms[r.IntN(len(atoms))]
	}
	forms := []string{"%s%s", "%s%s", "(%s|%s)", "(%s)*%s", "%s(%s)+", "(%s){1,2}%s", "^%s%s$"}
	return fmt.Sprintf(forms[r.IntN(len(forms))], randomPattern(r, depth-1), randomPattern(r, r.IntN(depth)))
}

// Find agrees with package regexp, which is tried on every short string of a few characters.
func TestFind(t *testing.T) {
	texts := []string{""}
	for i := 0; len(texts[i]) < 4; i++ {
		for _, c := range "abA1 \n" {
			texts = append(texts, texts[i]+string(c))
		}
	}
	r, outcomes := rand.New(rand.NewPCG(1, 1)), map[Outcome]int{}
	for range 1500 {
		set := Text{Match: []string{randomPattern(r, 2)}, Avoid: []string{randomPattern(r, 2)}, Min: r.IntN(3), Max: 4}
		match, avoid := regexp.MustCompile(set.Match[0]), regexp.MustCompile(set.Avoid[0])
		member := func(text string) bool {
			n := utf8.RuneCountInString(text)
			return set.Min <= n && n <= set.Max && match.MatchString(text) && !avoid.MatchString(text)
		}
		got, outcome := set.Find()
		outcomes[outcome]++
		if i := slices.IndexFunc(texts, member); outcome == Found && !member(got) || outcome != Found && i >= 0 ||
			i >= 0 && len(texts[i]) < len([]rune(got)) {
			t.Errorf("%+v gives %q, %v", set, got, outcome)
		}
	}
	if outcomes[Found] < 300 || outcomes[None] < 300 || outcomes[Unknown] > 0 {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

func TestFindGivesUp(t *testing.T) {
	if _, outcome := (Text{Match: []string{`a[ab]{20}$`}, Avoid: []string{`a[ab]{20}\z`},
		Max: MaxLength}).Find(); outcome != Unknown {
		t.Errorf("a search of two million states ends with %v", outcome)
	}
}
