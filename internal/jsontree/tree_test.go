package jsontree

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustDecode(t *testing.T, text string) any {
	t.Helper()
	v, err := Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestDecodeAndEncodeKeepValues(t *testing.T) {
	const text = `{"a":[9007199254740993,-9223372036854775808,18446744073709551616,0.5,1e999],"b":"<&>","c":{},"d":[],"e":null}`
	if got := Text(Clone(mustDecode(t, text))); got != text {
		t.Errorf("got %s, want %s", got, text)
	}
	for _, bad := range []string{"", " ", "{", "1 2", "{}}"} {
		if _, err := Decode([]byte(bad)); err == nil {
			t.Errorf("Decode(%q) gave no error", bad)
		}
	}
}

func TestEqualTrees(t *testing.T) {
	for _, tc := range []struct {
		a, b string
		want bool
	}{
		{`1`, `1.0`, true}, {`{"a":[1e3]}`, `{"a":[1000]}`, true}, {`18446744073709551616`, `18446744073709551616.0`, true},
		{`9007199254740993`, `9007199254740992.0`, false}, {`1`, `"1"`, false}, {`0`, `false`, false}, {`1`, `[]`, false},
		{`{}`, `null`, false}, {`[]`, `{}`, false}, {`{"a":null}`, `{"b":null}`, false},
	} {
		a, b := mustDecode(t, tc.a), mustDecode(t, tc.b)
		if Equal(a, b) != tc.want || Equal(b, a) != tc.want {
			t.Errorf("Equal(%s, %s) is not %t", tc.a, tc.b, tc.want)
		}
	}
}

func TestPathText(t *testing.T) {
	p := Fields("spec", "pools").With(Index(2), Field("a.b"), Key("k"), Key("x/y"), Field(""))
	if got, want := p.String(), `spec.pools[2]["a.b"].k["x/y"][""]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := p.Pattern(), `spec.pools[*]["a.b"][*][*][""]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSetGetDelete(t *testing.T) {
	at := Fields("a").With(Index(0), Field("b"))
	tree, err := Set(nil, at, false)
	if v, ok := Get(tree, at); err != nil || !ok || v != false {
		t.Fatalf("got %s, %v", Text(tree), err)
	}
	for _, bad := range []Path{at.With(Field("c")), Fields("a", "b"), Fields("a").With(Index(2)), Fields("x").With(Index(1))} {
		if _, err := Set(tree, bad, true); err == nil || Text(tree) != `{"a":[{"b":false}]}` {
			t.Errorf("Set at %s gave %s, %v", bad, Text(tree), err)
		}
	}
	if got := Text(Delete(Delete(tree, Fields("x", "y")), at[:2])); got != `{"a":[]}` {
		t.Errorf("got %s after Delete", got)
	}
}

func TestDiffTrees(t *testing.T) {
	var got []string
	for _, d := range Diff(mustDecode(t, `{"a":{"b":0},"c":[1,2],"d":null,"f":1}`), mustDecode(t, `{"c":[3],"d":{},"e":false,"f":1.0}`)) {
		got = append(got, fmt.Sprintf("%c %s %s %s", " -+~"[d.Op], d.Path, Text(d.Old), Text(d.New)))
	}
	want := []string{`- a {"b":0} null`, "~ c[0] 1 3", "- c[1] 2 null", "~ d null {}", "+ e null false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
