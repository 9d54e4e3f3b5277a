package effect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/hack/internal/steps"
	"github.com/nilsafe/nilsafe/internal/shared"
)

// claimStays is the one thing to say of the operator without faults.
const claimStays = "note not-undone Shop spec.storage"

func wantFindings(t *testing.T, r *run, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.findings() {
		if got = append(got, f.String()); !strings.HasPrefix(f.Witness, `[{"apiVersion":`) {
			t.Errorf("%s has no witness", f)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s%s", diff, &r.out)
	}
	if strings.Contains(r.out.String()+r.err.String(), "open-sesame") {
		t.Errorf("a Secret is shown:\n%s%s", &r.out, &r.err)
	}
}

func TestEveryFaultIsFound(t *testing.T) {
	t.Parallel()
	var switches []string
	want := []string{claimStays}
	for fault, finding := range map[string]string{
		"not-updated":   "error not-updated Shop spec.image",
		"label-stays":   "error not-undone Shop spec.labels",
		"child-stays":   "error not-undone Shop spec.ingress.enabled",
		"role-stays":    "error not-undone Shop spec.admin",
		"floors-stay":   "error not-undone Mall spec.floors",
		"zero-replaced": "error zero-replaced Shop spec.replicas",
		"declared-lost": "error declared-lost Shop spec.debug",
		"never-settles": "error never-settles Shop spec.mode",
		"panics":        "error crashed Shop spec.tls",
		"exits":         "error crashed Shop spec.workers",
		"child-refused": "warning child-refused Shop spec.portName",
		"no-effect":     "warning no-effect Shop spec.motd",
	} {
		switches, want = append(switches, fault), append(want, finding)
	}
	r := start(t, shops, asJSON, []string{"--sample=testdata/mall.yaml"},
		operator(t, "-elect", "-faults="+strings.Join(switches, ",")))
	wantFindings(t, r.wait(1), want...)
}

// The operator has random names, passwords, ports and orders, and hashes and times in annotations.
func TestHabitsAreNoFaults(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"quick": nil,
		"slow":  {"-namespace=only", "-qps=20", "-delay=20ms", "-poll=1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantFindings(t, start(t, shops, asJSON, operator(t, flags...)).wait(0), claimStays)
		})
	}
}

// Each example reads only a few fields of another project's CRD.
func TestExamplesPass(t *testing.T) {
	t.Parallel()
	for name, example := range map[string]struct{ crd, sample, fields string }{
		"che": {"che/crd-checlusters.yaml", "che/checluster-v2.yaml",
			"components.cheServer.logLevel components.cheServer.debug " +
				"components.cheServer.extraProperties components.metrics.enable " +
				"devEnvironments.defaultNamespace.template"},
		"nebula": {"nebula/crd-nebulaclusters.yaml", "nebula/nebulacluster.yaml",
			"graphd.config graphd.image graphd.replicas metad.config storaged.config storaged.replicas"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := operator(t, "-example="+name)
			args := []string{"--crd=" + shared.Path(t, example.crd), "--sample=" + shared.Path(t, example.sample)}
			for field := range strings.FieldsSeq(example.fields) {
				args = append(args, "--only=spec."+field)
			}
			wantFindings(t, start(t, args, asJSON, command).wait(0))
		})
	}
}

func TestTheManualsFinding(t *testing.T) {
	t.Parallel()
	_, example, _ := strings.Cut(steps.Page(t, "docs/effect.md"), "```text\n")
	example, _, _ = strings.Cut(example, "```")
	r := start(t, shops, []string{"--only=spec.labels"}, operator(t, "-faults=label-stays")).wait(1)
	wantText(t, r.out.String(), append(strings.Split(example, "..."), "[not-undone]")...)
}

func TestAllowAcceptsAFinding(t *testing.T) {
	t.Parallel()
	allow := filepath.Join(t.TempDir(), "allow")
	if err := os.WriteFile(allow, []byte("not-updated Shop spec.image # known\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	r := start(t, shops, []string{"--only=spec.image", "--allow=" + allow}, operator(t, "-faults=not-updated")).wait(0)
	wantText(t, r.out.String(), "1 field took effect", "0 errors, 0 warnings, 0 notes; 1 accepted by --allow")
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in:\n%s", text, got)
		}
	}
}

func TestAnOperatorThatExitsHadOnlyItsOwnEnvironment(t *testing.T) {
	t.Parallel()
	needServer(t)
	r := start(t, shops, []string{"--env=GIVEN=yes", "--", "sh", "-c",
		`sleep 600 & echo "[$GIVEN][$TOKEN][$(ls -A "$HOME")] $https_proxy"; grep server: "$KUBECONFIG"`}).wait(2)
	wantText(t, r.err.String(), "exits at once", "[yes][][] http://127.0.0.1:", "server: https://127.0.0.1:")
}

func TestTheLogShowsNoSecret(t *testing.T) {
	t.Parallel()
	r := start(t, shops, operator(t, "-faults=chatty")).wait(2)
	wantText(t, r.err.String(), "crashes on the sample shop", "the licence (secret) refuses the password (secret)")
}

func TestASampleWhoseChildIsRefused(t *testing.T) {
	t.Parallel()
	wantText(t, start(t, shops, operator(t, "-node-port=1")).wait(2).err.String(),
		"under the sample shop, the server refuses Service shop at spec.ports[0].nodePort")
}

func TestTrialsThatShareAPortTakeTurns(t *testing.T) {
	t.Parallel()
	r := start(t, shops, []string{"--only=spec.motd"}, operator(t, "-node-port=30007")).wait(0)
	wantText(t, r.out.String(), "1 field took effect")
}

func TestAKindThatIsNotWatchedIsNamed(t *testing.T) {
	t.Parallel()
	var both []byte
	for _, name := range []string{"mall", "shop"} {
		text, err := os.ReadFile("testdata/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		both = append(append(both, text...), "---\n"...)
	}
	file := filepath.Join(t.TempDir(), "both.yaml")
	if err := os.WriteFile(file, both, 0o644); err != nil {
		t.Fatal(err)
	}
	args := []string{"--crd=testdata/crds.yaml", "--sample=" + file, "--only=spec.motd"}
	wantText(t, start(t, args, operator(t, "-malls=false")).wait(0).out.String(),
		"1 field took effect", "does not watch the kind: Mall mall.")
}

func TestAnOperatorThatNeverActs(t *testing.T) {
	t.Parallel()
	needServer(t)
	wantText(t, start(t, shops, []string{"--", "sleep", "600"}).wait(2).err.String(), "never lists or watches shops")
}

func TestAnInterruptPrintsWhatWasFound(t *testing.T) {
	t.Parallel()
	// With this fault the operator is started a second time, by when the first fields are done.
	command := operator(t, "-faults=no-effect,exits")
	starts := filepath.Join(t.TempDir(), "starts")
	r := start(t, shops, []string{
		"--parallel=4", "--only=spec.motd", "--only=spec.replicas", "--only=spec.workers",
		"--", "sh", "-c", `echo >> "$0"; exec "$@"`, starts,
	}, command[1:])
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if text, _ := os.ReadFile(starts); len(text) > 1 {
			break
		}
	}
	if err := r.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	wantText(t, r.wait(2).out.String(), "spec.motd", "[no-effect]", "the run ended first")
}

func TestTheTimeLimitEndsAStart(t *testing.T) {
	t.Parallel()
	needServer(t)
	r := start(t, shops, []string{"--timeout=1s", "--", "sleep", "600"}).wait(2)
	wantText(t, r.err.String(), "stopped after 1s; raise --timeout")
}
