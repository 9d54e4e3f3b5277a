// Nilsafe generates and checks Go types for Kubernetes custom resources, so
// that a value which someone declared is never silently lost.
//
// Run "nilsafe --help" for its commands.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
)

func main() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		postponeCollection()
	}
	cli.ServeGoVet(os.Args[1:])
	cleanUp := cli.GuardProcess()
	code := cli.Main(os.Args[1:], os.Stdout, os.Stderr)
	cleanUp()
	os.Exit(code)
}

// postponeCollection lets memory grow to 200 MiB before the first garbage
// collection. Loading packages keeps most of what it allocates, so the many
// collections of a small heap would cost time and free little.
func postponeCollection() {
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(200<<20)
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}
