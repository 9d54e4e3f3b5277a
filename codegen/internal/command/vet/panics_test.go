package vet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// A writer makes random controller code, with one statement on each line.
type writer struct {
	*rand.Rand
	strings.Builder
	calls   bool
	helpers []string // bodies yet to be declared
	named   int
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }
func (w *writer) line(format string, args ...any) {
	fmt.Fprintf(w, format+"\n", args...)
}

func (w *writer) block() string   { return w.pick("o.Spec.A", "o.Spec.B") }
func (w *writer) number() string  { return w.pick("o.Spec.N", w.block()+".P", w.block()+".P") }
func (w *writer) nilable() string { return w.pick(w.block(), w.block(), w.number(), "o.Spec.Env") }

func (w *writer) condition(depth int) string {
	switch n := w.IntN(9); {
	case n < 3 && depth > 0:
		return "(" + w.condition(depth-1) + w.pick(" && ", " || ") + w.condition(depth-1) + ")"
	case n == 3 && w.calls:
		return w.pick("", "!") + w.pick("hasA(o)", "hasP(o.Spec.A)", "hasP(o.Spec.B)", "(validate(o) == nil)")
	case n == 4:
		return "o.Spec.Mode" + w.pick(" == ", " != ") + w.pick(`"a"`, `"b"`, `""`)
	}
	return w.nilable() + w.pick(" != nil", " != nil", " == nil")
}

func (w *writer) statements(depth int) {
	for range 1 + w.IntN(3) {
		switch n := w.IntN(12); {
		case n < 3 && depth > 0:
			w.line("if %s {", w.condition(2))
			if w.statements(depth - 1); n == 0 {
				w.line("} else {")
				w.statements(depth - 1)
			}
			w.line("}")
		case n == 3:
			w.line("if %s {\nreturn\n}", w.condition(1))
		case n == 4:
			at := w.block()
			w.line("if %s == nil {\n%[1]s = %s\n}", at, w.pick("&Block{}", "&Block{P: new(int32)}"))
		case n == 5:
			w.line("if b := %s; %s {\nsink = *b.P\n}", w.block(),
				w.pick("b != nil", "b != nil && b.P != nil", "b.P != nil", "true"))
		case n == 6 && depth > 0 && w.calls:
			w.named++
			w.helpers = append(w.helpers, fmt.Sprint("helper", w.named))
			w.line("helper%d(o)", w.named)
		case n == 7:
			w.line(`o.Spec.Env["a"] = "b"`)
		default:
			w.line("sink = *%s", w.number())
		}
	}
}

// Go itself is the judge: the functions run on every legal object, and on each witness.
func TestFindingsAreThePanicsOfRandomCode(t *testing.T) {
	t.Run("branches", func(t *testing.T) { compareWithPanics(t, false, 0, 0, 1) })
	// Of a function that is called on the way, it knows only what that shows to be set.
	t.Run("calls", func(t *testing.T) { compareWithPanics(t, true, 3, 3, 1) })
}

// compareWithPanics takes how many in a hundred may be wrong in each way.
func compareWithPanics(t *testing.T, calls bool, maxFalseAlarms, maxBadWitnesses, maxMissed int) {
	const functions = 400
	path, _ := filepath.Abs("testdata/cases/panics.txtar")
	testmod.Extract(t, path)
	w := &writer{Rand: rand.New(rand.NewPCG(1, 2)), calls: calls}
	w.line("package main")
	for i := range functions {
		w.line("func F%d(o *Pool) {", i)
		w.statements(2)
		for w.line("}"); len(w.helpers) > 0; w.helpers = w.helpers[1:] {
			w.line("func %s(o *Pool) {", w.helpers[0])
			w.statements(1)
			w.line("}")
		}
	}
	w.line("var functions = []func(*Pool){")
	for i := range functions {
		w.line("F%d,", i)
	}
	w.line("}")
	testmod.Write(t, "code.go", w.String())
	lines := strings.Split(w.String(), "\n")

	findings := vet(t, "--no-compile", ".")
	witnesses := []json.RawMessage{}
	for _, f := range findings {
		witnesses = append(witnesses, json.RawMessage(f.Witness))
	}
	input, _ := json.Marshal(witnesses)
	cmd := exec.Command("go", "run", "-gcflags=-N -l", ".")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	var panics struct {
		Any       map[int]bool
		Witnesses []map[int]bool
	}
	if err != nil || json.Unmarshal(output, &panics) != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	reported, falseAlarms, badWitnesses, missed := map[int]bool{}, 0, 0, 0
	show := func(what string, line int) {
		from := line - 1
		for !strings.HasPrefix(lines[from], "func F") {
			from--
		}
		t.Logf("%s:\n%s", what, strings.Join(lines[from:line], "\n"))
	}
	for i, f := range findings {
		switch reported[f.Line] = true; {
		case f.File != "code.go":
			t.Errorf("%+v", f)
		case !panics.Any[f.Line]:
			falseAlarms++
			show("no object panics on the last line, for "+f.Witness, f.Line)
		case !panics.Witnesses[i][f.Line]:
			badWitnesses++
			show("the last line does not panic for "+f.Witness, f.Line)
		}
	}
	for line := range panics.Any {
		if !reported[line] {
			missed++
			show("missed", line)
		}
	}
	t.Logf("%d findings: %d false alarms, %d bad witnesses; %d of %d lines that panic are missed", len(findings),
		falseAlarms, badWitnesses, missed, len(panics.Any))
	if len(panics.Any) < functions || 100*falseAlarms > maxFalseAlarms*len(findings) ||
		100*badWitnesses > maxBadWitnesses*len(findings) || 100*missed > maxMissed*len(panics.Any) {
		t.Fail()
	}
}
