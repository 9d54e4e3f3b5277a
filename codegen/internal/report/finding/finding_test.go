package finding

import (
	"bytes"
	"encoding/json"
	"errors"
	"go/token"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

func report(findings ...Finding) *Report {
	r := &Report{Command: Check, Kinds: 1, Findings: findings}
	r.Sort()
	return r
}

func at(rule *Rule, line int) Finding {
	return Finding{
		Rule: rule, Kind: "Pool", Version: "v1", Path: "spec.a", Subject: "Spec.A", Message: "lost",
		Pos: token.Position{Filename: "types.go", Line: line},
	}
}

func TestTheThresholdDecidesWhatFails(t *testing.T) {
	lowered := at(NotInGo, 1)
	lowered.Minor = true
	for _, c := range []struct {
		finding            Finding
		onError, onWarning bool
	}{{at(NotInGo, 1), true, true}, {at(ZeroDropped, 1), false, true}, {lowered, false, false}} {
		if r := report(c.finding); r.Fails(diag.Error) != c.onError || r.Fails(diag.Warning) != c.onWarning {
			t.Errorf("%s as a %s", c.finding.Rule, c.finding.Severity())
		}
	}
}

func TestTextFoldsManyWarningsAndJSONHasAll(t *testing.T) {
	all := []Finding{at(NotInGo, 99)}
	for line := range fewFields + 1 {
		all = append(all, at(ZeroDropped, line+1))
	}
	var text, data bytes.Buffer
	var got struct{ Findings []jsonFinding }
	r := report(all...)
	if err := errors.Join(r.WriteText(&text, diag.Error), r.WriteJSON(&data),
		json.Unmarshal(data.Bytes(), &got)); err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(text.String(), "types.go:99: error: Spec.A: lost [not-in-go]") ||
		strings.Contains(text.String(), "[zero-dropped]") || !strings.Contains(text.String(), "1 error, 21 warnings") {
		t.Errorf("the text is:\n%s", &text)
	}
	if len(got.Findings) != len(all) || got.Findings[0].Rule != NotInGo.Name {
		t.Errorf("the JSON is:\n%s", &data)
	}
}

func TestACommandHasOneRuleOfEachName(t *testing.T) {
	for _, command := range []Command{Gen, Check, Diff, Vet} {
		for _, rule := range Rules(command) {
			if Named(rule.Name, Rules(command)) != rule {
				t.Errorf("%s stands twice", rule)
			}
		}
	}
}
