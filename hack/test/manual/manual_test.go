// Package manual keeps the README and docs true to the code.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/internal/shared"
)

var (
	block   = regexp.MustCompile("(?ms)^ *```(?:go|yaml)\n(.*?)^ *```")
	code    = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notSlug = regexp.MustCompile(`[^a-z0-9_ -]`)
)

// files returns the checkout's files with these extensions.
func files(t *testing.T, extensions ...string) map[string]string {
	t.Helper()
	root, found := os.DirFS(shared.Root()), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (name == "bin" || name == "dist" || name == ".git") {
			return fs.SkipDir
		}
		if err == nil && !d.IsDir() && slices.Contains(extensions, path.Ext(name)) && !strings.HasPrefix(d.Name(), "zz_") {
			var data []byte
			data, err = fs.ReadFile(root, name)
			found[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryCodeBlockIsTestedCode(t *testing.T) {
	var sources []string
	for _, text := range files(t, ".go", ".yaml") {
		sources = append(sources, squeeze(text))
	}
	blocks := 0
	for name, text := range files(t, ".md") {
		if name == "docs/tutorial.md" {
			continue // e2e's TestTutorial runs the page itself
		}
		for _, m := range block.FindAllStringSubmatch(text, -1) {
			blocks++
			if want := squeeze(m[1]); !slices.ContainsFunc(sources, func(s string) bool { return strings.Contains(s, want) }) {
				t.Errorf("%s: no file has this code:\n%s", name, m[1])
			}
		}
	}
	if blocks < 20 {
		t.Errorf("found only %d blocks", blocks)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for name, text := range pages {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := path.Join(path.Dir(name), m[1])
			if m[1] == "" {
				target = name
			}
			if _, err := os.Stat(shared.Root() + "/" + target); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}) {
				t.Errorf("%s: %s has no heading #%s", name, target, m[2])
			}
		}
	}
}
