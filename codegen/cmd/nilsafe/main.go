// Nilsafe generates and checks Go types for Kubernetes custom resources, so
// that a value which someone declared is never silently lost.
//
// Run "nilsafe --help" for its commands.
package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
)

func main() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollection(0)
	}
	cli.ServeGoVet(os.Args[1:])
	cleanUp := cli.GuardProcess()
	code := cli.Main(os.Args[1:], os.Stdout, os.Stderr)
	cleanUp()
	os.Exit(code)
}

// paceCollection lets a small heap grow until the process has 96 MiB, and a large one by half. Under
// Go's default the first is collected so often that it costs time, and the second doubles.
func paceCollection(live uint64) {
	const floor = 96 << 20
	if live < floor/2 {
		debug.SetMemoryLimit(floor)
		debug.SetGCPercent(-1)
	} else {
		debug.SetGCPercent(50)
		debug.SetMemoryLimit(math.MaxInt64)
	}
	runtime.AddCleanup(new([64]byte), func(struct{}) { // after the next collection
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollection(sample[0].Value.Uint64())
	}, struct{}{})
}
