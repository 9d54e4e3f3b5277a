// This is golangci-lint with the plugin. "golangci-lint custom" builds the same, from a clone.
package main

import (
	"log"
	"runtime"

	"github.com/golangci/golangci-lint/v2/pkg/commands"

	_ "github.com/nilsafe/nilsafe/codegen/analyzer"
)

func main() {
	if err := commands.Execute(commands.BuildInfo{Version: "custom", GoVersion: runtime.Version()}); err != nil {
		log.Fatal(err)
	}
}
