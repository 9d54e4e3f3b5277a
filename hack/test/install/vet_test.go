package install

import (
	"strings"
	"testing"
)

func TestVetInThreeWays(t *testing.T) {
	u, linter, project := newUser(t), t.TempDir(), t.TempDir()
	u.add(linter, "golangci")
	u.sh(linter, `
		go install -C "$CHECKOUT/codegen" ./cmd/nilsafe
		go mod init example.com/linter
		go mod edit -require=github.com/golangci/golangci-lint/v2@"$(sed -n 's/^GOLANGCI_LINT_VERSION := //p' "$CHECKOUT/Makefile")" \
			-require=`+modulePath+`/codegen@v0.0.0 -replace=`+modulePath+`/codegen="$CHECKOUT/codegen"
		go build -mod=mod -o "$GOBIN/custom-gcl" .`)
	u.add(project, "vet")
	u.sh(project, "go mod init example.com/pool\ngo get "+ends[len(ends)-1].requirements("apimachinery")+"\ngo build -mod=mod ./...")

	run := func(command string) string {
		return u.sh(project, `export GOLANGCI_LINT_CACHE="$GOBIN/cache"; status=0; `+command+` 2>&1 || status=$?; echo "exit $status"`)
	}
	commands := []string{"nilsafe vet ./...", `go vet -vettool="$(which nilsafe)" ./...`, "custom-gcl run --allow-parallel-runners ./..."}
	for _, command := range commands {
		out := run(command)
		for _, want := range []string{"controller/controller.go:7:9: ", "spec.gateway is optional", `"kind":"Pool"`, "exit 1\n"} {
			if !strings.Contains(out, want) || strings.Count(out, "[nil-deref]") != 1 {
				t.Errorf("%s should give one finding, with %q:\n%s", command, want, out)
			}
		}
	}
	// Only the types change, so a stale result in a cache would show.
	u.sh(project, `sed -i.old 's|gateway,omitempty|gateway|' api/v1/types.go`)
	for _, command := range commands {
		if out := run(command); !strings.HasSuffix(out, "exit 0\n") {
			t.Errorf("%s, once the field is required:\n%s", command, out)
		}
	}
}
