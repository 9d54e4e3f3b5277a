// Ratios reads the output of several rounds of the benchmarks, and prints each
// measure of "ours" over "peer", or of "10x" over "1x". A ratio is the median
// of the rounds' own ratios, so that a busy moment touches both its halves.
// A benchmark with neither pair gets its median alone.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

func main() {
	if err := report(os.Stdout, os.Stdin); err != nil {
		log.Fatal(err)
	}
}

var result = regexp.MustCompile(`^Benchmark(\S+?)(?:/(ours|peer|10x|1x))?(?:-\d+)?\s+\d+\s+(.*)`)

type measure struct {
	work, unit string
	alone      bool
}

func report(w io.Writer, r io.Reader) error {
	var order []measure
	values := map[measure][2][]float64{}
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		m := result.FindStringSubmatch(lines.Text())
		if m == nil {
			continue
		}
		side := max(0, slices.Index([]string{"ours", "peer", "10x", "1x"}, m[2])) % 2
		for pair := range slices.Chunk(strings.Fields(m[3]), 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil || len(pair) < 2 {
				return fmt.Errorf("cannot read %q", lines.Text())
			}
			key := measure{m[1], pair[1], m[2] == ""}
			both, seen := values[key]
			if !seen {
				order = append(order, key)
			}
			both[side] = append(both[side], value)
			values[key] = both
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tUNIT\tOURS or 10x\tPEER or 1x\tRATIO\tRANGE")
	for _, key := range order {
		ours, peer := values[key][0], values[key][1]
		if key.alone {
			fmt.Fprintf(table, "%s\t%s\t%.0f\t\t\t\n", key.work, key.unit, median(ours))
			continue
		}
		if len(ours) != len(peer) {
			return fmt.Errorf("%s has %d results on one side and %d on the other", key.work, len(ours), len(peer))
		}
		if median(peer) == 0 && median(ours) == 0 {
			continue
		}
		ratios := make([]float64, len(ours))
		for i := range ratios {
			ratios[i] = ours[i] / peer[i]
		}
		fmt.Fprintf(
			table,
			"%s\t%s\t%.0f\t%.0f\t%.3g\t%.3g-%.3g\n",
			key.work,
			key.unit,
			median(ours),
			median(peer),
			median(ratios),
			slices.Min(ratios),
			slices.Max(ratios),
		)
	}
	return errors.Join(lines.Err(), table.Flush())
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
