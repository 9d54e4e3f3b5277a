package check

import (
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// IsRemote reports whether a pattern is PKG@VERSION.
func IsRemote(pattern string) bool {
	return strings.Contains(pattern, "@") && !build.IsLocalImport(pattern) && !filepath.IsAbs(pattern)
}

// download has the go command fetch PKG@VERSION for a module of its own, which
// lasts while work runs. The user's module is neither read nor changed.
func download(cfg load.Config, pattern string, work func(load.Config) error) error {
	dir, err := os.MkdirTemp("", "nilsafe-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	pkg, _, _ := strings.Cut(pattern, "@")
	cfg.Dir, cfg.Patterns = dir, []string{pkg}
	cfg.Env = append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod")
	for _, args := range [][]string{{"mod", "init", "nilsafe.invalid/check"}, {"get", "--", pattern}} {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, cfg.Env
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot get %s: %w\n%s", pattern, err, strings.TrimSpace(string(out)))
		}
	}
	return work(cfg)
}
