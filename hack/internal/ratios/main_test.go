package main

import (
	"strings"
	"testing"
)

func TestReportPairsEachRound(t *testing.T) {
	var out strings.Builder
	err := report(&out, strings.NewReader(`
BenchmarkCopy/ours-2 9 10 ns/op 0 B/op
BenchmarkCopy/peer-2 9 20 ns/op 0 B/op
BenchmarkCopy/ours-2 9 300 ns/op 0 B/op
BenchmarkCopy/peer-2 9 100 ns/op 0 B/op
BenchmarkCopy/ours-2 9 40 ns/op 0 B/op
BenchmarkCopy/peer-2 9 50 ns/op 0 B/op`))
	_, rows, _ := strings.Cut(out.String(), "\n")
	if got := strings.Join(strings.Fields(rows), " "); err != nil || got != "Copy ns/op 40 50 0.8 0.5-3" {
		t.Errorf("got %q, %v", got, err)
	}
}
