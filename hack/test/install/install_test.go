package install

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/hack/internal/steps"
	"github.com/nilsafe/nilsafe/internal/shared"
)

var dist = flag.String("dist", "", "the `folder` that make dist wrote; without it these tests are skipped")

const modulePath = "github.com/nilsafe/nilsafe"

// end is the oldest or the newest set of versions that a controller may have.
type end struct{ name, goVersion, controllerRuntime, kubernetes string }

var ends = []end{
	{"oldest", "1.24.0", "v0.22.0", "v0.34.0"},
	{"newest", "1.26.0", "v0.25.3", "v0.37.2"},
}

func (e end) requirements(modules ...string) string {
	var list []string
	for _, m := range modules {
		list = append(list, "k8s.io/"+m+"@"+e.kubernetes)
	}
	return strings.Join(list, " ")
}

// user is a shell whose git configuration and GOBIN are its own. It shares the
// module and build caches, in which each commit is another version.
type user struct {
	t       *testing.T
	env     []string
	profile string // what it has exported
}

func newUser(t *testing.T) user {
	t.Helper()
	if *dist == "" {
		t.Skip("run make install-test")
	}
	home := t.TempDir()
	bin := filepath.Join(home, "bin")
	return user{t: t, env: append(os.Environ(), "GOWORK=off", "GOBIN="+bin, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL="+filepath.Join(home, "gitconfig"), "CHECKOUT="+shared.Root(), "DIST="+*dist)}
}

func (u user) sh(dir, script string) string {
	u.t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", u.profile+script)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, u.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%s\n%v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

// clone returns a repository whose branch main has the files of HEAD. Unlike
// git clone, this works where the checkout is shallow or detached.
func (u user) clone() string {
	u.t.Helper()
	dir := filepath.Join(u.t.TempDir(), "nilsafe")
	u.sh(filepath.Dir(dir), `
		git init -q -b main nilsafe
		git -C "$CHECKOUT" -c safe.directory='*' archive HEAD | tar -x -C nilsafe
		ln -s "$CHECKOUT/../shared" shared
		cd nilsafe
		git add -A -f
		git -c user.name=test -c user.email=test@example.com commit -q -m copy`)
	return dir
}

func (u user) add(dir, testdata string) {
	u.t.Helper()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", testdata))); err != nil {
		u.t.Fatal(err)
	}
}

// readme returns the text under a heading of the README.
func readme(t *testing.T, heading string) string {
	t.Helper()
	_, section, found := strings.Cut(steps.Page(t, "README.md"), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("the README has no heading %q", heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	return section
}

// follow takes the steps under a heading of the README.
func (u user) follow(dir, heading string) {
	u.t.Helper()
	steps.Follow(u.t, dir, readme(u.t, heading), func(script string) (string, error) { return u.sh(dir, script), nil })
}

func linesThatStart(prefix, script string) (lines string) {
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, prefix) {
			lines += line
		}
	}
	return lines
}

func TestFromGit(t *testing.T) {
	u := newUser(t)
	u.follow(u.clone(), "Install")
	u.profile = linesThatStart("export ", readme(t, "Install"))
	u.adopt()
}

func TestFromZips(t *testing.T) {
	u := newUser(t)
	// Without "direct", nothing can come from git instead.
	proxies := strings.FieldsFunc(u.sh(".", "go env GOPROXY"), func(r rune) bool { return strings.ContainsRune(",|\n", r) })
	proxies = slices.DeleteFunc(proxies, func(p string) bool { return p == "direct" })
	u.env = append(u.env, "GOPROXY=file://"+*dist+","+strings.Join(proxies, ","), "GONOPROXY=none", "GONOSUMDB="+modulePath)
	u.sh(t.TempDir(), linesThatStart("go install ", readme(t, "Install")))
	u.adopt()
}

// adopt follows the quick start in a new controller at each end.
func (u user) adopt() {
	if out := u.sh(u.t.TempDir(), `"$GOBIN/nilsafe" version`); !strings.HasPrefix(out, "nilsafe v") {
		u.t.Errorf("nilsafe version prints %q", out)
	}
	for _, e := range ends {
		u.t.Run(e.name, func(t *testing.T) {
			u, dir := u, t.TempDir()
			u.t = t
			u.add(dir, "start")
			u.sh(dir, fmt.Sprintf("go mod init example.com/pool\ngo mod edit -go=%s\ngo get sigs.k8s.io/controller-runtime@%s %s\ngo mod tidy",
				e.goVersion, e.controllerRuntime, e.requirements("api", "apimachinery", "client-go")))
			const versions = `go list -m all; go list -m -f 'go {{.GoVersion}}'`
			before := u.sh(dir, versions)

			u.sh(dir, `cp -R "$CHECKOUT"/hack/test/testdata/scaffold/init/{Makefile,hack} .`)
			u.follow(dir, "Quick start")
			u.sh(dir, "go get "+modulePath+"@main\nnilsafe import --out imported config/crd/bases")
			u.add(dir, "adopt")
			u.sh(dir, "go mod tidy\ngo build -o \"$GOBIN/controller\" .\ngo test -count=1 ./...\nnilsafe check --fail-on warning --crd config/crd/bases ./imported/...")

			after := slices.Collect(strings.Lines(u.sh(dir, versions)))
			pinned := "go " + e.goVersion + "\nk8s.io/apimachinery " + e.kubernetes + "\nsigs.k8s.io/controller-runtime " + e.controllerRuntime + "\n"
			for line := range strings.Lines(before + pinned) {
				if !slices.Contains(after, line) {
					t.Errorf("after adding nilsafe, the controller no longer has %s", line)
				}
			}
		})
	}
}

func TestLibraryAtBothEnds(t *testing.T) {
	for _, e := range ends {
		t.Run(e.name, func(t *testing.T) {
			u := newUser(t)
			dir := u.clone()
			u.sh(dir, "go get sigs.k8s.io/controller-runtime@"+e.controllerRuntime+" "+
				e.requirements("api", "apimachinery", "client-go", "apiextensions-apiserver")+
				"\ngo mod tidy\ngo test -timeout 20m ./...")
			if got := u.sh(dir, "go list -m -f {{.Version}} k8s.io/apimachinery"); got != e.kubernetes+"\n" {
				t.Errorf("the tests ran on apimachinery %s", got)
			}
		})
	}
}
