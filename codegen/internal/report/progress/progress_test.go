package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLine(t *testing.T) {
	for took, want := range map[time.Duration]string{
		quiet - time.Millisecond: "",
		quiet + time.Millisecond: "\r\x1b[K2s loading 3\r\x1b[K",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			l := start(&out, 13)
			l.Stepf("loading %d packages", 3)
			time.Sleep(took)
			l.Stop()
			l.Stop()
			if out.String() != want {
				t.Errorf("after %v: got %q, want %q", took, out.String(), want)
			}
		})
	}
}

func TestNoTerminal(t *testing.T) {
	l := Start(&strings.Builder{})
	l.Stepf("loading")
	l.Stop()
	if l != nil {
		t.Error("progress would go into a file")
	}
}
