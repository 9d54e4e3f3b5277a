// Package progress tells someone at a terminal what a long run is doing.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	quiet    = 2 * time.Second // a shorter run shows nothing
	interval = 250 * time.Millisecond
)

// Line is one line of the terminal that names the current step and the time
// spent. A nil *Line shows nothing.
type Line struct {
	mu   sync.Mutex
	step string
	stop func()
}

// Start returns a Line on w, or nil if w is no terminal. Call Stop before
// writing anything else to the terminal.
func Start(w io.Writer) *Line {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || width < 2 {
		width = 80
	}
	return start(w, width)
}

func start(w io.Writer, width int) *Line {
	const erase = "\r\x1b[K"
	stop, stopped := make(chan struct{}), make(chan struct{})
	l := &Line{step: "working", stop: sync.OnceFunc(func() { close(stop); <-stopped })}
	go func() {
		defer close(stopped)
		began, shown := time.Now(), false
		for wait := quiet; ; wait = interval {
			select {
			case <-stop:
				if shown {
					fmt.Fprint(w, erase)
				}
				return
			case <-time.After(wait):
				l.mu.Lock()
				text := fmt.Sprintf("%ds %s", int(time.Since(began).Seconds()), l.step)
				l.mu.Unlock()
				fmt.Fprintf(w, "%s%.*s", erase, width-1, text)
				shown = true
			}
		}
	}()
	return l
}

// Stepf names what is being done from now on.
func (l *Line) Stepf(format string, args ...any) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.step = fmt.Sprintf(format, args...)
}

// Stop erases the line. It may be called more than once.
func (l *Line) Stop() {
	if l != nil {
		l.stop()
	}
}
