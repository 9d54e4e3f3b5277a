// Package gflags sets the flags of daemons built with the C++ gflags library:
// in the file that they read at start-up and, for those of NebulaGraph, over HTTP
// while they run.
package gflags

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

var nameSyntax = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

// canonical returns the name under which gflags finds a flag.
func canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

// loadsFlags reports whether a flag makes the daemon read others from elsewhere.
func loadsFlags(name string) bool {
	return name == "flagfile" || name == "fromenv" || name == "tryfromenv"
}

func checkName(name string) error {
	switch {
	case !nameSyntax.MatchString(name):
		return fmt.Errorf("flag %q: a name has only letters, digits, _ and -, and no leading dashes", name)
	case loadsFlags(name):
		return fmt.Errorf("flag %q would load flags from elsewhere; set those flags themselves", name)
	}
	return nil
}

// A line is one line of a flag file.
type line struct {
	text    string // without its line break
	prefix  string // the white space and dashes before the name
	name    string // as written; empty for a comment or a blank line
	value   string
	bare    bool // --name or --noname
	negates bool // it is --noname
}

// flag returns the canonical name and the value that the line sets.
func (l line) flag() (name, value string) {
	switch name = canonical(l.name); {
	case !l.bare:
		return name, l.value
	case l.negates:
		return strings.TrimPrefix(name, "no"), "false"
	}
	return name, "true"
}

// wordWithNo matches names whose first word starts with "no" and negates nothing.
var wordWithNo = regexp.MustCompile(`^no(tif|tice|rmal|min|is[ey]|nce|rth|n_|nblock|(des?|ne|op|t|tes?|w|)(_|[0-9]|$))`)

// markNegations decides which bare names mean --noname. gflags takes that reading
// only if the program has no flag of the whole name, which a file cannot show. So
// the file's other lines decide, and else the name's first word.
func markNegations(lines []line) {
	assigned, named := map[string]bool{}, map[string]bool{}
	for _, l := range lines {
		name := canonical(l.name)
		named[name], assigned[name] = name != "", assigned[name] || !l.bare
	}
	for i, l := range lines {
		name := canonical(l.name)
		rest, hasNo := strings.CutPrefix(name, "no")
		lines[i].negates = l.bare && hasNo && !assigned[name] && (named[rest] || !wordWithNo.MatchString(name))
	}
}

// split returns the lines of a file and the line break to write them with.
func split(file []byte) ([]line, string, error) {
	data, err := manifest.Text(file)
	if err != nil {
		return nil, "", err
	}
	// The daemons misread a file that mixes line breaks, so it gets one kind.
	text, eol := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n"
	if crlf := strings.Count(string(data), "\r\n"); crlf > 0 && crlf == strings.Count(text, "\n") {
		eol = "\r\n"
	}
	var lines []line
	for text := range strings.Lines(text) {
		l := line{text: strings.TrimSuffix(text, "\n")}
		rest := strings.TrimLeft(l.text, " \t\f\v")
		if rest != "" && rest[0] != '#' {
			if rest[0] != '-' {
				return nil, "", fmt.Errorf("line %d is neither a flag nor a comment, and would switch off the flags after it", len(lines)+1)
			}
			rest = strings.TrimPrefix(rest[1:], "-")
			var assigns bool
			l.name, l.value, assigns = strings.Cut(rest, "=")
			l.prefix, l.bare = l.text[:len(l.text)-len(rest)], !assigns
		}
		lines = append(lines, l)
	}
	markNegations(lines)
	return lines, eol, nil
}

// Parse returns the flags that a file sets, with dashes in names as underscores.
// The last line for a flag wins. --name gives "true", and --noname gives "false"
// for name, unless the file also has --noname=value or the name starts with an
// ordinary word, as notify and node_local do. It refuses the files that [Render] refuses.
func Parse(file []byte) (map[string]string, error) {
	lines, _, err := split(file)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, l := range lines {
		if name, value := l.flag(); name != "" {
			values[name] = value
		}
	}
	return values, nil
}

// Render returns the flag file base with the values set: in place on every line
// that sets the flag, else appended in the order of names. Other lines stay, but
// the result has no byte order mark, and each line ends with the same line break.
// Always render from the original base, so that a removed flag gets its old line back.
//
// It refuses a value with a line break or NUL, a name that is not one, and the
// flags flagfile, fromenv and tryfromenv. It also refuses a base over 32 MiB, or
// with a line that is neither a flag nor a comment, which gflags would take for
// a filter on the program's name.
func Render(base []byte, values map[string]string) ([]byte, error) {
	names := slices.Sorted(maps.Keys(values))
	spellings := map[string]string{} // by canonical name
	var faults []error
	for _, name := range names {
		faults = append(faults, checkName(name))
		if strings.ContainsAny(values[name], "\r\n\x00") || strings.ToValidUTF8(values[name], "") != values[name] {
			faults = append(faults, fmt.Errorf("flag %q: the value must be one line of text, or it would start another flag", name))
		}
		if other, ok := spellings[canonical(name)]; ok {
			faults = append(faults, fmt.Errorf("flags %q and %q are the same flag", other, name))
		}
		spellings[canonical(name)] = name
	}
	lines, eol, err := split(base)
	if err := errors.Join(append(faults, err)...); err != nil {
		return nil, err
	}

	var out strings.Builder
	inEffect := map[string]bool{}
	for _, l := range lines {
		name, ok := spellings[canonical(l.name)]
		written := l.name
		if !ok && l.bare {
			flag, _ := l.flag()
			name, ok = spellings[flag]
			written = name
		}
		if ok {
			l.text, inEffect[name] = l.prefix+written+"="+values[name], true
		} else if loadsFlags(l.name) {
			clear(inEffect) // what it loads may override them
		}
		out.WriteString(l.text + eol)
	}
	for _, name := range names {
		if !inEffect[name] {
			out.WriteString("--" + name + "=" + values[name] + eol)
		}
	}
	return []byte(out.String()), nil
}
