package jsonfield

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type (
	A struct {
		Tie, Deep, Won string
	}
	B struct {
		Tie    string
		Winner string `json:"Won"`
		*B
	}
	private struct {
		Promoted string `json:"promoted,omitempty,omitzero"`
	}
	Named struct{ X string }
	outer struct {
		A
		*B
		private
		Named   `json:"named"`
		Deep    string
		Skipped string `json:"-"`
	}
)

func TestAgreesWithEncodingJSON(t *testing.T) {
	v := reflect.New(reflect.TypeFor[outer]()).Elem()
	got := map[string]any{}
	for _, f := range Of(v.Type()) {
		field, _ := f.Ensure(v)
		if got[f.Name] = map[string]any{"X": ""}; field.Kind() == reflect.String {
			field.SetString(f.Owner.Name() + f.GoName)
			got[f.Name] = field.String()
		}
	}
	var want map[string]any
	data, _ := json.Marshal(v.Interface())
	if err := json.Unmarshal(data, &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	var hidden []string
	for _, f := range Hidden(v.Type()) {
		hidden = append(hidden, f.Owner.Name()+"."+f.GoName)
	}
	if diff := cmp.Diff([]string{"A.Tie", "A.Deep", "A.Won", "B.Tie"}, hidden); diff != "" {
		t.Error(diff)
	}
	if f, _ := ByName(v.Type(), "promoted"); !f.OmitEmpty || !f.OmitZero {
		t.Errorf("the options are missing from %+v", f)
	}
	won, _ := ByName(v.Type(), "Won")
	if _, ok := won.In(reflect.ValueOf(outer{})); ok {
		t.Error("In went through a nil pointer")
	}
}
