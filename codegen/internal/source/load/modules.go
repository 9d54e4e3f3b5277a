package load

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// above returns the nearest folder at or above dir that has an entry of this name, or "".
func above(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// ModuleOf returns the top folder of the module that holds dir, or "".
func ModuleOf(dir string) string { return above(dir, "go.mod") }

// ModulesBelow returns the folders at or below dir that have a go.mod, but for those that the go command passes over.
func ModulesBelow(dir string) (dirs []string) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil: // the go command complains of any folder that matters
		case d.IsDir() && path != dir && Skipped(d.Name()):
			return filepath.SkipDir
		case d.Name() == "go.mod":
			dirs = append(dirs, filepath.Dir(path))
		}
		return nil
	})
	return dirs
}

// Skipped reports whether "..." leaves a folder of this name out.
func Skipped(name string) bool {
	return strings.ContainsAny(name[:1], "._") || name == "vendor" || name == "testdata"
}

// ByModule splits the patterns by the module whose folders they name, since the
// go command sees only one. With nested, "..." reaches into other modules too.
func (cfg Config) ByModule(nested bool) (all []Config) {
	here, _ := filepath.Abs(cfg.Dir)
	add := func(module, pattern string) {
		if module == "" || module == ModuleOf(here) {
			module = cfg.Dir
		}
		i := slices.IndexFunc(all, func(other Config) bool { return other.Dir == module })
		if i < 0 {
			i, all = len(all), append(all, cfg)
			all[i].Dir, all[i].Patterns = module, nil
		}
		all[i].Patterns = append(all[i].Patterns, pattern)
	}
	for _, pattern := range cfg.Patterns {
		if !build.IsLocalImport(pattern) && !filepath.IsAbs(pattern) {
			add("", pattern)
			continue
		}
		absolute := pattern
		if !filepath.IsAbs(pattern) {
			absolute = filepath.Join(here, pattern)
		}
		dir, wild := strings.CutSuffix(absolute, string(filepath.Separator)+"...")
		module := ModuleOf(dir)
		if module != ModuleOf(here) {
			pattern = absolute
		}
		add(module, pattern)
		if wild && nested {
			for _, inner := range slices.DeleteFunc(ModulesBelow(dir), func(inner string) bool {
				return inner == module
			}) {
				add(inner, filepath.Join(inner, "..."))
			}
		}
	}
	return all
}

// Dependents returns the folders of the other modules that build with the one in
// dir as it stands: those of its workspace, and those of its repository that replace it with that folder.
func Dependents(dir string) (dirs []string) {
	list := exec.Command("go", "list", "-m", "-json=Dir")
	list.Dir = dir
	out, _ := list.Output() // loading the module reports what is wrong with it
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var module struct{ Dir string }
		if dec.Decode(&module) != nil {
			break
		}
		dirs = append(dirs, module.Dir)
	}
	for _, other := range ModulesBelow(cmp.Or(above(dir, ".git"), ModuleOf(filepath.Dir(dir)), dir)) {
		text, _ := os.ReadFile(filepath.Join(other, "go.mod"))
		if file, err := modfile.Parse("go.mod", text, nil); err == nil &&
			slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool {
				return r.New.Path == dir || r.New.Version == "" && filepath.Join(other, r.New.Path) == dir
			}) {
			dirs = append(dirs, other)
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(other string) bool { return other == dir })
}
