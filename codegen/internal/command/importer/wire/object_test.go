package wire

import (
	"strings"
	"testing"
)

func TestObject(t *testing.T) {
	const kept = `{"A,B":1,"a,b":null,"c":{"d":null}}`
	var size *int64
	var null bool
	var rest map[string]JSON
	members := []member{{"a,b", &size, &null}}
	if err := unmarshalObject([]byte(kept), members, &rest); err != nil {
		t.Fatal(err)
	}
	if text, err := marshalObject(members, rest); string(text) != kept {
		t.Errorf("got %s, %v", text, err)
	}
	if err := unmarshalObject([]byte(`{"a,b":0,"c":1}`), members, (*noRest)(nil)); err != nil || null {
		t.Fatal(err, null)
	}
	if text, err := marshalObject(members, noRest(nil)); string(text) != `{"a,b":0}` {
		t.Errorf("got %s, %v", text, err)
	}
	if err := unmarshalObject([]byte(`{"a,b":""}`), members, &rest); err == nil ||
		!strings.HasPrefix(err.Error(), "a,b: ") {
		t.Errorf("the error does not name the member: %v", err)
	}
}
