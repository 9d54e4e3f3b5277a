package children

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	// quotesValue matches the start of a cause's message, up to the value that it quotes.
	quotesValue = regexp.MustCompile(`^(Invalid value|Unsupported value|Duplicate value|Not found|Too many): `)
	// gotValue matches how the server's field manager and decoder quote a value.
	gotValue = regexp.MustCompile(`(?s)(, got | for key |unrecognized type: |cannot be handled as ).*`)
)

// withoutValues returns the server's refusal without the values that it quotes, since
// errors end up in logs and conditions. For a field that may not change, it names
// those of the changed paths that lie in it, as the server may name just spec.
func withoutValues(err error, changed []string) error {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		return err
	}
	status := *refusal.ErrStatus.DeepCopy()
	if status.Reason != metav1.StatusReasonInvalid || status.Details == nil || len(status.Details.Causes) == 0 {
		if status.Message = gotValue.ReplaceAllString(status.Message, ""); status.Message == refusal.ErrStatus.Message {
			return err
		}
		status.Details = nil
		return &apierrors.StatusError{ErrStatus: status}
	}
	var lines []string
	for i := range status.Details.Causes {
		cause := &status.Details.Causes[i]
		cause.Message = withoutValue(cause.Message)
		var below []string
		for _, path := range changed {
			if strings.HasPrefix(path, cause.Field+".") || strings.HasPrefix(path, cause.Field+"[") {
				below = append(below, path)
			}
		}
		line := cause.Field + ": " + cause.Message
		if len(below) > 0 {
			line += " (changed: " + strings.Join(below[:min(len(below), 10)], ", ") + ")"
		}
		lines = append(lines, line)
	}
	status.Message = "the server refuses it: " + strings.Join(lines, "; ")
	return &apierrors.StatusError{ErrStatus: status}
}

// withoutValue turns `Invalid value: "a": reason` into `Invalid value: reason`.
func withoutValue(message string) string {
	m := quotesValue.FindStringSubmatch(message)
	if m == nil {
		return message
	}
	rest := message[len(m[0]):]
	if dec := json.NewDecoder(strings.NewReader(rest)); dec.Decode(new(json.RawMessage)) == nil {
		value := rest[:dec.InputOffset()]
		return m[1] + strings.ReplaceAll(rest[len(value):], value, "it")
	}
	if strings.HasSuffix(rest, "immutable") { // older servers print the value as Go
		return m[1] + ": field is immutable"
	}
	return m[1]
}
