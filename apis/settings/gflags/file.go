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
	text   string // without its line break
	prefix string // the white space and dashes before the name
	name   string // as written; empty for a comment or a blank line
	value  string
	bare   bool // --name or --noname
}

// negated returns the flag that the line switches off, if the program has one of that name.
// gflags lets no program have both name and noname, so a known name leaves no doubt.
func (l line) negated() (name string, ok bool) {
	name, ok = strings.CutPrefix(canonical(l.name), "no")
	return name, ok && l.bare && name != ""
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
		if strings.Contains(rest, "\x00") {
			return nil, "", fmt.Errorf(
				"line %d has a NUL, at which gflags would stop reading; save the file as UTF-8",
				len(lines)+1,
			)
		}
		if rest != "" && rest[0] != '#' {
			if rest[0] != '-' {
				return nil, "", fmt.Errorf(
					"line %d is neither a flag nor a comment, and would switch off the flags after it",
					len(lines)+1,
				)
			}
			rest = strings.TrimPrefix(rest[1:], "-")
			var assigns bool
			l.name, l.value, assigns = strings.Cut(rest, "=")
			l.prefix, l.bare = l.text[:len(l.text)-len(rest)], !assigns
		}
		lines = append(lines, l)
	}
	return lines, eol, nil
}

// Parse returns the flags that a file sets, with dashes in names as underscores.
// The last line for a flag wins, and --name gives "true". A file cannot show whether
// --noname is a flag or a negation, so it gives both: "true" for noname and "false" for
// name. Only one of the two can be a flag of the program. It refuses the files that [Render] refuses.
func Parse(file []byte) (map[string]string, error) {
	lines, _, err := split(file)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, l := range lines {
		if name, ok := l.negated(); ok {
			values[name] = "false"
		}
		if l.bare {
			l.value = "true"
		}
		if l.name != "" {
			values[canonical(l.name)] = l.value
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
			faults = append(
				faults,
				fmt.Errorf("flag %q: the value must be one line of text, or it would start another flag", name),
			)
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
		if flag, negates := l.negated(); !ok && negates {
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
