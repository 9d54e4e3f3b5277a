package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A splice replaces text[start:end]. Those with one start apply in the order made.
type splice struct {
	start, end int
	text       string
}

func (e *editor) splice(start, end int, text string) {
	if start < end || text != "" {
		e.splices = append(e.splices, splice{start, end, text})
	}
}

// replace writes a new value for a member. Its anchor stays, and so does a
// comment on the line of its key.
func (e *editor) replace(sp span, want *yaml.Node, inFlow bool) {
	old := sp.value
	var head, body string
	if inFlow {
		head = e.inline(want, true)
	} else {
		head, body = e.block(want, e.column(sp.start), sp.key == nil)
	}
	if old.Anchor != "" {
		head = join("&"+old.Anchor, head)
	}

	start := e.starts[old]
	afterProperties, content := e.properties(old)
	switch {
	case isOmitted(old):
		lead := ""
		if sp.colon == 0 && inFlow {
			lead = ":"
		} else if sp.colon == 0 {
			lead = e.eol + strings.Repeat(" ", e.column(sp.start)) + ":"
		}
		e.splice(sp.end, sp.end, lead+spaced(head))
	case isBlockScalar(old):
		e.replaceOnLine(sp, start, e.until(content, spaces+"#"), head)
		e.splice(e.nextLine(content), e.nextLine(sp.end), "")
	case isBlockCollection(old) && e.opensLine(content):
		if start == content {
			e.splice(sp.colon, sp.colon, spaced(head))
		} else {
			e.splice(sp.colon, afterProperties, spaced(head))
		}
		for _, member := range e.spans(old) {
			e.splice(e.lineStart(member.start), e.nextLine(member.end), "")
		}
	default:
		e.replaceOnLine(sp, start, sp.end, head)
	}
	if body != "" {
		e.splice(e.nextLine(sp.end), e.nextLine(sp.end), body)
	}
}

func (e *editor) replaceOnLine(sp span, start, end int, head string) {
	if head == "" {
		start = e.blanksBefore(start)
	} else if start == sp.colon && !e.json {
		head = " " + head // {"a":1} has no space, but a plain scalar needs one
	}
	e.splice(start, end, head)
}

// keepFinalScalar handles a block scalar that ends a file without a line break.
// If lines are added after it, its header must strip the break that it gains.
func (e *editor) keepFinalScalar() {
	n := e.lastScalar
	if n == nil || !isBlockScalar(n) || strings.HasSuffix(n.Value, "\n") || e.cachedEnd(n) != len(e.text)-len(e.eol) ||
		!slices.ContainsFunc(e.splices, func(sp splice) bool { return sp.start == len(e.text) }) {
		return
	}
	_, start := e.properties(n)
	end := e.until(start, spaces+"#")
	if header := e.text[start:end]; !strings.Contains(header, "-") {
		e.splice(start, end, strings.ReplaceAll(header, "+", "")+"-")
	}
}

func spaced(s string) string {
	if s == "" {
		return ""
	}
	return " " + s
}

func (e *editor) apply(n *yaml.Node, p plan) {
	switch {
	case !slices.Contains(p.keep, false) && len(slices.Concat(p.add...)) == 0:
	case isFlow(n):
		e.applyFlow(n, p)
	default:
		e.applyBlock(p)
	}
}

// applyBlock removes and adds whole lines. Comments above a removed member stay.
func (e *editor) applyBlock(p plan) {
	first := p.spans[0]
	indent := e.column(first.start)
	lead := e.lines(p.add[0], indent)
	if !slices.Contains(p.keep, true) && len(slices.Concat(p.add...)) == 0 {
		lead = strings.Repeat(" ", indent) + "{}" + e.eol // only the root gets here
	}
	// The first member may share its line with a dash, which must stay.
	dash := e.text[e.lineStart(first.start):first.start]
	switch {
	case e.opensLine(first.start):
		e.splice(e.lineStart(first.start), e.lineStart(first.start), lead)
		dash = ""
	case lead != "":
		e.splice(first.start, first.start, lead[indent:])
		if p.keep[0] {
			e.splice(first.start, first.start, lead[:indent])
		}
	case !p.keep[0]:
		e.splice(e.blanksBefore(first.start), first.start, e.eol)
	}
	for i, sp := range p.spans {
		after := e.nextLine(sp.end)
		switch {
		case p.keep[i]:
			after = e.afterComments(after, indent)
		case i == 0 && dash != "":
			e.splice(sp.start, after, "")
		default:
			e.splice(e.lineStart(sp.start), after, "")
		}
		e.splice(after, after, e.lines(p.add[i+1], indent))
	}
}

// afterComments passes over comment lines that are indented further than a
// member, and so belong to it.
func (e *editor) afterComments(i, indent int) int {
	for {
		hash := e.skip(i, blanks)
		if e.at(hash) != '#' || hash-i <= indent {
			return i
		}
		i = e.nextLine(hash)
	}
}

// applyFlow removes and adds members between brackets, and fixes the commas.
func (e *editor) applyFlow(n *yaml.Node, p plan) {
	last := len(p.spans) - 1
	for last >= 0 && !p.keep[last] {
		last--
	}
	if last < 0 {
		_, open := e.properties(n)
		start, end := open+1, open+1
		if len(p.spans) > 0 {
			start, end = p.spans[0].start, p.spans[len(p.spans)-1].next
		}
		e.splice(start, end, strings.Join(e.flow(slices.Concat(p.add...)), ", "))
		return
	}
	for i, sp := range p.spans {
		ownLine := e.opensLine(sp.start)
		if i <= last {
			for _, text := range e.flow(p.add[i]) {
				e.splice(sp.start, sp.start, text+","+e.gap(sp))
			}
		}
		switch {
		case p.keep[i]:
			if i == last {
				e.endFlow(sp, e.flow(slices.Concat(p.add[last+1:]...)), p.spans[len(p.spans)-1])
			}
		case ownLine && e.closesLine(sp.next) && (i > last || len(p.add[i]) == 0):
			e.splice(e.lineStart(sp.start), e.nextLine(sp.next), "")
		case ownLine && i < last:
			e.splice(sp.start, e.token(sp.next), "")
		case i < last:
			e.splice(sp.start, e.skip(sp.next, blanks), "")
		case ownLine:
			e.splice(sp.start, sp.next, "")
		default:
			e.splice(e.blanksBefore(sp.start), sp.next, "")
		}
	}
}

// gap returns the white space that sets a member off from the one before.
func (e *editor) gap(sp span) string {
	if e.opensLine(sp.start) {
		return e.eol + e.text[e.lineStart(sp.start):sp.start]
	}
	return " "
}

// endFlow writes the added members after the last that is kept. The collection
// ends with a comma only if its final member had one.
func (e *editor) endFlow(kept span, added []string, final span) {
	hasComma, trailingComma := kept.next > kept.end, final.next > final.end
	gap := e.gap(kept)
	if len(added) > 0 && gap != " " && e.closesLine(kept.next) {
		if !hasComma {
			e.splice(kept.end, kept.end, ",")
		}
		text := gap + strings.Join(added, ","+gap)
		if trailingComma {
			text += ","
		}
		e.splice(e.lineEnd(kept.next), e.lineEnd(kept.next), text)
		return
	}
	if len(added) > 0 {
		comma := ","
		if kept.end == kept.colon {
			comma = " ," // or it would join the colon of an empty value
		}
		e.splice(kept.end, kept.end, comma+gap+strings.Join(added, ","+gap))
	}
	if hasComma && !trailingComma {
		e.splice(kept.next-1, kept.next, "")
	}
}
