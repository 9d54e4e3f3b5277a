package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

// fate is decided once: either a signal ends the process before any file has
// changed, or the command has begun to write and runs to its end.
var fate sync.Once

func ignoreSignals() { fate.Do(func() {}) }

// endingSignals leaves out those that are ignored, as one is under nohup.
func endingSignals() []os.Signal {
	all := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT}
	return slices.DeleteFunc(all, signal.Ignored)
}

// GuardProcess keeps a signal from leaving a half-written set of files, or a temporary one.
// It gives this process and its children a temporary folder of their own, which the result removes.
func GuardProcess() (cleanUp func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, endingSignals()...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a closed pipe is an ordinary error

	dir, err := os.MkdirTemp("", "nilsafe-")
	if err == nil { // a command that needs the folder will say what is wrong
		os.Setenv("TMPDIR", dir)
		os.Setenv("TMP", dir) // for Windows
	}
	cleanUp = func() { os.RemoveAll(dir) }
	go func() {
		<-signals
		fate.Do(func() {
			cleanUp()
			fmt.Fprintln(os.Stderr, "nilsafe: interrupted; no file was changed")
			os.Exit(exitBroken)
		})
	}()
	return cleanUp
}

// write changes all of the files or none, and names those that it removes.
func write(files fileset.Set, messages io.Writer) (changed []string, err error) {
	ignoreSignals()
	if changed, err = files.Write(); err != nil {
		return nil, err
	}
	for _, path := range changed {
		if files[path] == nil {
			fmt.Fprintf(messages, "%s: removed, since it is no longer generated\n", diag.Rel(path))
		}
	}
	return changed, nil
}
