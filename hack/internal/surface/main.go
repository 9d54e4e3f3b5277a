// Surface records what users can depend on, one fact a line, and checks that no
// recorded fact has gone unless the changelog names it. An addition only adds lines, so it passes.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	repo := flag.String("repo", "..", "the top `folder` of the checkout")
	nilsafe := flag.String("nilsafe", "../bin/nilsafe", "the built `command`")
	write := flag.Bool("write", false, "record the surface as it is")
	flag.Parse()

	library, err := libraryFacts(*repo)
	if err != nil {
		log.Fatal(err)
	}
	analyzer, err := libraryFacts(filepath.Join(*repo, "codegen"))
	if err != nil {
		log.Fatal(err)
	}
	command, err := commandFacts(*nilsafe)
	if err != nil {
		log.Fatal(err)
	}
	changelog, err := os.ReadFile(filepath.Join(*repo, "CHANGELOG.md"))
	if err != nil {
		log.Fatal(err)
	}
	broken := false
	for _, file := range []struct {
		name  string
		facts []string
	}{{"library.txt", library}, {"codegen.txt", analyzer}, {"command.txt", command}} {
		path := filepath.Join(*repo, "hack", "api", file.name)
		slices.Sort(file.facts)
		text, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
		for _, fact := range missing(recorded, file.facts) {
			if !isNamed(fact, string(changelog)) {
				broken = true
				fmt.Printf("hack/api/%s: removed or changed: %s\n", file.name, fact)
			}
		}
		if *write && !broken {
			if err := os.WriteFile(path, []byte(strings.Join(file.facts, "\n")+"\n"), 0o644); err != nil {
				log.Fatal(err)
			}
		} else if added := missing(file.facts, recorded); len(added) > 0 {
			fmt.Printf("hack/api/%s: %d lines are new; make api records them\n", file.name, len(added))
		}
	}
	if broken {
		log.Fatal("this would break users; if they gain by it, name it in CHANGELOG.md with the step to take, " +
			"as in `convert.Version.Fields` or `gen --verify`")
	}
}

// libraryName picks the package, any receiver and the name out of a fact about Go code.
var libraryName = regexp.MustCompile(`^(?:\S*/)?(\w+): \w+ (?:\(\*?(\w+)[^)]*\) |(\w+)\.)?(\w+)`)

// isNamed reports whether the changelog has, as code, the name that a fact is about.
func isNamed(fact, changelog string) bool {
	name := strings.TrimSuffix(strings.TrimPrefix(fact, "nilsafe "), " VALUE")
	if m := libraryName.FindStringSubmatch(fact); m != nil {
		name = m[1] + "." + m[4]
		if owner := m[2] + m[3]; owner != "" {
			name = m[1] + "." + owner + "." + m[4]
		}
	}
	return strings.Contains(changelog, "`"+name+"`")
}

// missing returns the facts that are not among the others.
func missing(facts, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool {
		_, found := slices.BinarySearch(others, fact)
		return found
	})
}
