// Nilsafe generates and checks Go types for Kubernetes custom resources, so
// that a value which someone declared is never silently lost.
//
// Run "nilsafe --help" for its commands.
package main

import (
	"os"

	"github.com/nilsafe/nilsafe/codegen/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
