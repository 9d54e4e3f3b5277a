package compat_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/compat"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/randschema"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

var pairs = flag.Int("pairs", 500, "how many pairs of schemas to try")

// Whatever the server's code treats differently under two random schemas, a change says so, and knows the object.
func TestNothingIsMissed(t *testing.T) {
	var tried, harmful, shown, unproven, objects int
	for seed := uint64(0); tried < *pairs; seed++ {
		r := randschema.New(seed)
		before := r.Of("object", 3)
		after := *before.DeepCopy()
		for range 1 + r.IntN(2) {
			r.Mutate(&after)
		}
		old, oldTaken := kindWith(t, before)
		updated, newTaken := kindWith(t, after)
		if !oldTaken || !newTaken {
			continue
		}
		tried++
		about := func() string {
			return fmt.Sprintf("seed %d\nold: %s\nnew: %s", seed, server.JSON(before), server.JSON(after))
		}
		changes, err := compat.Schemas(old, updated, "example.com/v1", "Thing")
		if err != nil {
			t.Fatalf("%v; %s", err, about())
		}
		breaks := slices.DeleteFunc(changes, func(c compat.Change) bool {
			return c.Rule.Severity != diag.Error && c.Rule != finding.Unproven
		})
		covered := func(object map[string]any) bool {
			return slices.ContainsFunc(breaks, func(c compat.Change) bool {
				return c.Meets(finding.Object{Given: object, Read: old.Stored(object)})
			})
		}
		for _, c := range breaks {
			if c.Rule != finding.Unproven && (!harmed(old, updated, c.Witness) || !covered(c.Witness)) {
				t.Errorf("%s at %s has the false witness %s; %s", c.Rule, c.Path, server.JSON(c.Witness), about())
			}
		}
		isHarmful := false
		for range 60 {
			object := map[string]any{
				"apiVersion": "example.com/v1", "kind": "Thing", "metadata": map[string]any{"name": "a"},
				"spec": r.Value(&before),
			}
			if verdict := old.Create(object); verdict.Errors != nil || verdict.Pruned {
				continue
			}
			if objects++; !harmed(old, updated, object) {
				continue
			}
			isHarmful = true
			if !covered(object) {
				t.Errorf("none of %d changes covers %s; %s", len(breaks), server.JSON(object["spec"]), about())
				break
			}
		}
		if hasWitness := slices.ContainsFunc(breaks, func(c compat.Change) bool {
			return c.Witness != nil
		}); isHarmful {
			if harmful++; hasWitness {
				shown++
			} else {
				t.Logf("harmful but unproven: %s", about())
			}
		} else if !hasWitness && len(breaks) > 0 {
			unproven++
		}
	}
	t.Logf("%d pairs, %d legal objects; %d pairs harm one, and %d of those have a witness; %d others are unproven",
		tried, objects, harmful, shown, unproven)
	if harmful < tried/8 || shown < harmful*97/100 {
		t.Error("too few pairs are harmful, or too few of those have a witness")
	}
	if unproven > (tried-harmful)*6/100 {
		t.Error("too many harmless pairs are unproven")
	}
}

func kindWith(t *testing.T, spec server.Props) (*server.Schema, bool) {
	crd, taken := randschema.CRD(spec)
	s, err := server.NewVersion(crd.Spec.Versions[0])
	if err != nil {
		t.Fatal(err)
	}
	return s, taken
}

func harmed(old, updated *server.Schema, object map[string]any) bool {
	before, after := old.Create(object), updated.Create(object)
	isStuck := old.Update(object, object).Errors == nil && updated.Update(object, object).Errors != nil
	return before.Errors == nil && !before.Pruned &&
		(after.Errors != nil || isStuck || !server.Equal(before.Stored, after.Stored))
}
