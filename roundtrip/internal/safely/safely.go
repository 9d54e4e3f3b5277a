// Package safely calls the code under test.
package safely

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

type panicError struct{ error }

// IsPanic reports whether err stands for a panic.
func IsPanic(err error) bool { return errors.As(err, &panicError{}) }

// Do calls f, and returns a panic as an error that says where it arose.
func Do(f func()) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = panicError{fmt.Errorf("panic: %v%s", v, panicSite())}
		}
	}()
	f()
	return nil
}

// Get is Do for a function with a result and an error of its own.
func Get[T any](f func() (T, error)) (result T, err error) {
	if panicked := Do(func() { result, err = f() }); panicked != nil {
		err = panicked
	}
	return result, err
}

func panicSite() string {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "reflect.") {
			return fmt.Sprintf(" (%s:%d)", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}
