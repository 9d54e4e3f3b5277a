package settings

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Outcome is what became of one key on one replica.
type Outcome string

// The outcomes of [Sync]. The first two are successes.
const (
	Unchanged Outcome = "Unchanged" // it had the value already
	Applied   Outcome = "Applied"   // the value was written and read back
	Rejected  Outcome = "Rejected"  // it refused the key or the value
	Ignored   Outcome = "Ignored"   // it took the value, but reads back another
	Failed    Outcome = "Failed"    // it could not be read or written
)

// A Result is the state of one key on one replica.
type Result struct {
	Replica, Key string
	Outcome      Outcome
	Want, Got    string // Got is empty if the key could not be read
	Err          error  // why it Failed
}

// OK reports whether the replica read the wanted value back.
func (r Result) OK() bool { return r.Outcome == Unchanged || r.Outcome == Applied }

// String leaves out the values, which may be secret.
func (r Result) String() string { return fmt.Sprintf("%s: %s: %s", r.Replica, r.Key, r.Outcome) }

// A Report is the result of [Sync].
type Report struct {
	// Results has an entry for every replica, in the order given, and key, sorted.
	Results []Result
}

// Err returns nil only if every replica read every value back. Otherwise it
// names each replica and key that did not, and wraps the replicas' errors.
// It shows no value.
func (r Report) Err() error { return errors.Join(r.problems()...) }

// problems folds the keys of a replica that failed for one reason.
func (r Report) problems() []error {
	var problems []error
	for rest := r.Results; len(rest) > 0; {
		first := rest[0]
		keys := []string{first.Key}
		for rest = rest[1:]; len(rest) > 0 && first.Err != nil && rest[0].Replica == first.Replica &&
			errors.Is(rest[0].Err, first.Err); rest = rest[1:] {
			keys = append(keys, rest[0].Key)
		}
		switch {
		case first.OK():
		case first.Err != nil:
			problems = append(problems, fmt.Errorf("%s: %s: %w", first.Replica, strings.Join(keys, ", "), first.Err))
		case first.Outcome == Rejected:
			problems = append(
				problems,
				fmt.Errorf("%s: %s: rejected; the key is unknown or the value invalid", first.Replica, first.Key),
			)
		default:
			problems = append(
				problems,
				fmt.Errorf("%s: %s: reads back another value than was written", first.Replica, first.Key),
			)
		}
	}
	return problems
}

// maxMessage is well within the 32 KiB that a condition may hold.
const maxMessage = 4096

// Condition returns the report as a condition of the given type, for
// meta.SetStatusCondition. It is True with the reason Synced if Err is nil, and
// otherwise False with the [Outcome] of the first problem as its reason.
func (r Report) Condition(conditionType string, observedGeneration int64) metav1.Condition {
	c := metav1.Condition{
		Type: conditionType, ObservedGeneration: observedGeneration, LastTransitionTime: metav1.Now(),
		Status: metav1.ConditionTrue, Reason: "Synced", Message: "every replica read every value back",
	}
	if len(r.Results) == 0 {
		c.Message = "there are no replicas or no values"
	}
	for _, result := range r.Results {
		if result.OK() {
			continue
		}
		c.Status, c.Reason = metav1.ConditionFalse, string(result.Outcome)
		c.Message = strings.ReplaceAll(r.Err().Error(), "\n", "; ")
		if len(c.Message) > maxMessage {
			c.Message = fmt.Sprintf("%s... (%d problems in all)", c.Message[:maxMessage], len(r.problems()))
		}
		c.Message = strings.ToValidUTF8(c.Message, "")
		break
	}
	return c
}
