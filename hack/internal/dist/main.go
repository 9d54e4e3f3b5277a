// Dist writes the modules that users depend on as a GOPROXY folder, from the
// commit that is checked out.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	log.SetFlags(0)
	repo := flag.String("repo", "..", "the top `folder` of the checkout")
	out := flag.String("out", "../dist", "the `folder` to write")
	version := flag.String("version", "", "such as v0.1.0; without it, the commit's pseudo-version")
	flag.Parse()
	if err := run(*repo, *out, *version); err != nil {
		log.Fatal("dist: ", err)
	}
}

// info is what a proxy answers to a query for a version.
type info struct {
	Version string
	Time    time.Time
}

func run(repo, out, version string) error {
	repo, err := filepath.Abs(repo)
	if err != nil {
		return err
	}
	head, err := git(repo, "log", "-1", "--no-show-signature", "--format=%H %cI")
	if err != nil {
		return err
	}
	commit, date, _ := strings.Cut(strings.TrimSpace(string(head)), " ")
	when, err := time.Parse(time.RFC3339, date)
	if err != nil {
		return err
	}
	if version == "" {
		version = module.PseudoVersion("v0", "", when, commit[:12])
	}
	for _, subdir := range []string{"", "codegen"} {
		if err := write(repo, commit, subdir, out, info{version, when.UTC()}); err != nil {
			return err
		}
	}
	return nil
}

func git(repo string, args ...string) ([]byte, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = repo, os.Stderr
	return cmd.Output()
}

func write(repo, commit, subdir, out string, v info) error {
	goMod, err := git(repo, "show", commit+":"+path.Join(subdir, "go.mod"))
	if err != nil {
		return err
	}
	m := module.Version{Path: modfile.ModulePath(goMod), Version: v.Version}
	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, m, repo, commit, subdir); err != nil {
		return err
	}
	// CreateFromVCS has checked the path and the version.
	escapedPath, _ := module.EscapePath(m.Path)
	escapedVersion, _ := module.EscapeVersion(m.Version)
	answer, err := json.Marshal(v)
	if err != nil {
		return err
	}
	dir := filepath.Join(out, escapedPath)
	if err := os.MkdirAll(filepath.Join(dir, "@v"), 0o755); err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"@v/" + escapedVersion + ".zip":  archive.Bytes(),
		"@v/" + escapedVersion + ".mod":  goMod,
		"@v/" + escapedVersion + ".info": answer,
		"@v/main.info":                   answer, // so that @main works here as it does with git
		"@v/list":                        []byte(m.Version + "\n"),
		"@latest":                        answer,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	fmt.Printf("%s (%d KiB)\n", m, archive.Len()>>10)
	return nil
}
