package example

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// formats has a value of each format that the server checks.
var formats = map[string]string{
	"datetime": "2001-02-03T04:05:06Z", "date": "2001-02-03", "duration": "1s", "byte": "YQ==", "password": "a",
	"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "cidr": "192.0.2.0/24", "mac": "00:00:5e:00:53:01",
	"hostname": "example.com",
	"uri":      "https://example.com", "email": "a@example.com", "k8sshortname": "a", "k8slongname": "a.b",
	"uuid": "123e4567-e89b-12d3-a456-426614174000", "uuid3": "123e4567-e89b-32d3-a456-426614174000",
	"uuid4": "123e4567-e89b-42d3-a456-426614174000", "uuid5": "123e4567-e89b-52d3-a456-426614174000",
	"bsonobjectid": "507f1f77bcf86cd799439011", "isbn": "0321751043", "isbn10": "0321751043",
	"isbn13":     "978-0321751041",
	"creditcard": "4111111111111111", "ssn": "000-00-0000", "hexcolor": "#ffffff", "rgbcolor": "rgb(0,0,0)",
}

// Format returns a string of the schema's format, if the server checks that format.
func Format(s *server.Props) (string, bool) {
	text, checked := formats[strings.ReplaceAll(s.Format, "-", "")]
	return text, checked
}

// oddTexts are what CEL's libraries parse, and what few patterns expect.
var oddTexts = []server.Value{"b", "1", "1s", "192.0.2.1", "192.0.2.0/24", "https://example.com", "A !"}

// maxSize is the most items or entries that an example has.
const maxSize = 20_000

// Candidates returns values of a schema's type that are worth trying, the plainest first:
// those at its own limits, and at and beside the constants. Some are illegal.
func (m *Maker) Candidates(s *server.Schema, hints server.Mentions) (all []server.Value) {
	l := LimitsOf(s.Props)
	if l.Enum != nil {
		return l.Enum
	}
	hints = withOwn(s, hints)
	all = m.plain(s, l)
	if s.Admits("string") {
		all = append(all, m.texts(s, l.Text, hints)...)
	}
	if s.Admits("integer") {
		all = append(all, numbers(l, hints.Constants, s.Admits("number"))...)
	}
	if s.Admits("boolean") {
		all = append(all, true, false)
	}
	if s.Admits("array") {
		all = append(all, m.lists(s, hints.Constants)...)
	}
	if s.Admits("object") {
		all = append(all, m.objects(s, hints.Constants)...)
	}
	if s.Nullable {
		all = append(all, nil)
	}
	return unique(all)
}

// plain returns the first few candidates, which are cheap to make. One of them is nearly always legal.
func (m *Maker) plain(s *server.Schema, l Limits) (all []server.Value) {
	if l.Enum != nil {
		// A value that is not a zero shows more.
		return slices.SortedStableFunc(slices.Values(l.Enum), func(a, b server.Value) int {
			return cmp.Compare(rankZero(a), rankZero(b))
		})
	}
	if preferred, ok := m.Preferred[s]; ok {
		all = append(all, preferred)
	}
	switch formatted, hasFormat := Format(s.Props); {
	case s.Type == "boolean":
		return append(all, true)
	case s.Type == "array":
		return append(all, m.fillList(s, []any{}, l.Items.Min))
	case s.Type == "object" || s.Type == "" && len(s.Properties) > 0:
		object, _ := m.repair(s, m.fillObject(s, map[string]any{}, "", l.Properties.Min), nil)
		return append(all, object)
	case s.Type == "integer" || s.Type == "number" || s.XIntOrString:
		return append(all, numbers(l, nil, s.Type == "number")...)
	case hasFormat:
		return append(all, formatted)
	}
	l.Text.Min = max(l.Text.Min, 1)
	return append(all, found(l.Text)...)
}

func rankZero(v server.Value) int {
	if v == nil || v == "" || v == false || v == int64(0) {
		return 1
	}
	return 0
}

func found(sets ...Text) (texts []server.Value) {
	for _, set := range sets {
		if text, outcome := set.Find(); outcome == Found {
			texts = append(texts, text)
		}
	}
	return texts
}

func (m *Maker) texts(s *server.Schema, legal Text, hints server.Mentions) []server.Value {
	narrowed := func(change func(*Text)) Text {
		set := Text{slices.Clip(legal.Match), nil, legal.Min, legal.Max}
		change(&set)
		return set
	}
	nonEmpty := func(t *Text) { t.Min = max(t.Min, 1) }
	all := found(narrowed(nonEmpty), legal)
	for _, pattern := range hints.Patterns {
		all = append(all, found(
			narrowed(func(t *Text) { t.Avoid = []string{pattern}; nonEmpty(t) }),
			narrowed(func(t *Text) { t.Match = append(t.Match, pattern) }))...)
	}
	for _, constant := range hints.Constants {
		if text, ok := constant.(string); ok {
			all = append(all, text, text+"a", "a"+text)
			if d, err := time.ParseDuration(text); err == nil {
				all = append(all, (d + time.Second).String(), (d - time.Second).String())
			}
			if len(legal.Match) > 0 {
				all = append(all,
					found(narrowed(func(t *Text) { t.Match = append(t.Match, regexp.QuoteMeta(text)) }))...)
			}
		}
	}
	for _, size := range sizes(hints.Constants, MaxLength) {
		all = append(all, found(narrowed(func(t *Text) { t.Min = max(t.Min, size) }))...)
	}
	if len(all) > 0 && len(legal.Match) > 0 {
		all = append(all, found(narrowed(func(t *Text) { t.Avoid = []string{Exactly(all[:1])} }))...)
	}
	if formatted, ok := Format(s.Props); ok {
		// Most formats take either case.
		all = append(all, formatted, strings.ToLower(formatted), strings.ToUpper(formatted))
	}
	return append(all, oddTexts...)
}

// Exactly returns a pattern that matches the strings among these values, and nothing else.
func Exactly(values []server.Value) string {
	alternatives := []string{`[^\s\S]`}
	for _, v := range values {
		if text, ok := v.(string); ok {
			alternatives = append(alternatives, regexp.QuoteMeta(text))
		}
	}
	return "^(?:" + strings.Join(alternatives, "|") + ")$"
}

// sizes returns the constants that could be a size, and their neighbours.
func sizes(constants []server.Value, most int) (all []int) {
	for _, constant := range constants {
		if n, ok := constant.(int64); ok && 0 <= n && n < int64(most) {
			all = append(all, max(int(n)-1, 0), int(n), int(n)+1)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func numbers(l Limits, constants []server.Value, fractions bool) (all []server.Value) {
	points := []float64{1, 0}
	for _, constant := range constants {
		switch n := constant.(type) {
		case int64:
			points = append(points, float64(n))
		case float64:
			points = append(points, n)
		}
	}
	points = append(points, l.Low.Value, l.High.Value)
	step := 1.0
	for _, factor := range l.MultipleOf {
		step *= factor
	}
	var between []server.Value
	for _, p := range points {
		if math.IsInf(p, 0) {
			continue
		}
		below := math.Floor(p / step)
		all = append(all, number(math.Ceil(p/step)*step), number((below+1)*step), number((below-1)*step),
			number(below*step))
		if n, whole := number(p).(int64); whole {
			all = append(all, n, n+1, n-1, n+2, n-2) // past 2^53, a float has no such neighbours
		}
		for _, other := range append(points, p+1, p-1) {
			if fractions && !math.IsInf(other, 0) {
				between = append(between, number((p+other)/2), math.Nextafter(p, other))
			}
		}
	}
	// Short numbers make better witnesses than those a hair from a bound.
	slices.SortStableFunc(between, func(a, b server.Value) int {
		return cmp.Compare(len(server.JSON(a)), len(server.JSON(b)))
	})
	return unique(append(all, between...))
}

func (m *Maker) lists(s *server.Schema, constants []server.Value) []server.Value {
	one := m.fillList(s, []any{}, 1)
	all := []server.Value{
		[]any{}, one, m.fillList(s, []any{}, 2), m.fillList(s, slices.Repeat(one, 2), 0),
		m.fillList(s, slices.Repeat(one, 3), 0),
	}
	for _, size := range sizes(constants, maxSize) {
		all = append(all, m.fillList(s, []any{}, size))
	}
	for _, constant := range constants {
		all = append(all, m.fillList(s, []any{constant}, 0))
	}
	// Two items that differ in one member alone are equal under any other key.
	if item := s.Inner(); item != nil && s.XListType != nil && *s.XListType != "atomic" {
		for _, name := range item.Names() {
			var pair []any
			for _, member := range m.Distinct(item.Member(name), 2) {
				v, _ := m.With(item, nil, server.Path{{Name: name}}, member)
				pair = append(pair, v)
			}
			all = append(all, m.fillList(s, pair, 0))
		}
	}
	return all
}

func (m *Maker) objects(s *server.Schema, constants []server.Value) (all []server.Value) {
	for _, size := range append(sizes(constants, maxSize), 0, 1) {
		object, _ := m.repair(s, m.fillObject(s, map[string]any{}, "", size), nil)
		all = append(all, object)
	}
	if values := s.Values(); values != nil {
		for _, key := range append(slices.Clip(constants), "A !") {
			if name, ok := key.(string); ok {
				all = append(all, m.fillObject(s, map[string]any{name: m.Value(values)}, "", 0))
			}
		}
	}
	return all
}

// Distinct returns up to n different legal values.
func (m *Maker) Distinct(s *server.Schema, n int) []server.Value {
	if n <= 1 {
		return []server.Value{m.Value(s)}[:n]
	}
	var all []server.Value
	seen := map[string]bool{}
	add := func(values ...server.Value) {
		for _, v := range values {
			if key := server.JSON(v); len(all) < n && !seen[key] && Legal(s, v) {
				seen[key], all = true, append(all, v)
			}
		}
	}
	first, l := m.Value(s), LimitsOf(s.Props)
	add(first)
	for i := 1; i < 2*n && len(all) < n && l.Enum == nil; i++ {
		switch v := first.(type) {
		case int64:
			add(v+int64(i)*int64(max(1, slices.Max(append(l.MultipleOf, 1)))), v-int64(i))
		case string:
			add(v+strconv.Itoa(i), v+strings.Map(func(r rune) rune { return r - '0' + 'a' }, strconv.Itoa(i)))
		}
	}
	if len(all) < n {
		add(m.Candidates(s, server.Mentions{})...)
	}
	for before := -1; s.Admits("string") && l.Enum == nil && before < len(all) && len(all) < min(n, maxListed); {
		before, l.Text.Avoid = len(all), []string{Exactly(all)}
		add(found(l.Text)...)
	}
	for _, name := range s.Names() {
		if len(all) < n {
			for _, member := range m.Distinct(s.Member(name), n) {
				v, _ := m.With(s, first, server.Path{{Name: name}}, member)
				add(v)
			}
		}
	}
	return all
}

func unique(values []server.Value) []server.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(values, func(v server.Value) bool {
		key := server.JSON(v)
		defer func() { seen[key] = true }()
		return seen[key]
	})
}
