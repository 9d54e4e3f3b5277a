package marker

import (
	"go/token"
	"reflect"
	"testing"
)

// FuzzMarker checks that no marker panics, and that what would become a
// function's name in generated code is an identifier.
func FuzzMarker(f *testing.F) {
	for _, seed := range []string{
		"", "=", "stash", "stash=true", "hub=example.com/a/v2", "key=a,b", "key=,", "after=tidy", "after=a()",
		"allow=zero-dropped;foreign",
		"accessors=false", "move", "move:", "move=a", "move:from=a.b,to=c,via=d", `move:from="a,b",to=c,via="x y"`,
		"move:from={,to=", "fallback={a: {b}}", "fallback={",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		m, err := Parse(Prefix+":"+line, token.NoPos)
		if err != nil {
			return
		}
		switch v := m.Value.(type) {
		case After:
			if !token.IsIdentifier(string(v)) {
				t.Errorf("%q names the function %q", line, v)
			}
		case Move:
			if v.From == "" || v.To == "" || v.Via != "" && !token.IsIdentifier(v.Via) {
				t.Errorf("%q gives %+v", line, v)
			}
		case Fallback:
			if v == "" {
				t.Errorf("%q has no value", line)
			}
		}
	})
}

func TestParse(t *testing.T) {
	for line, want := range map[string]Value{
		"stash":                          Stash{},
		`fallback= "a b"`:                Fallback(`"a b"`),
		`hub="example.com/v2"`:           Hub("example.com/v2"),
		"key=a, b;c":                     Key{"a", "b", "c"},
		"accessors=false":                Accessors(false),
		"move:from=a.b,to=c,via=d":       Move{From: "a.b", To: "c", Via: "d"},
		"move:to=\"a,b\", from=`c`":      Move{From: "c", To: "a,b"},
		"move:from=a,to=b;c,via=d":       Move{From: "a", To: "b;c", Via: "d"},
		"move:from=a,to=a,key=k,value=v": Move{From: "a", To: "a", Key: "k", Value: "v"},
		"move:from=a,to=a,value=v":       nil,
		`value:from="",to=Off`:           Rename{"", "Off"},
		"value:from=a":                   nil,
		"move:from=a":                    nil,
		"move:from=a,to=b,by=c":          nil,
		`move:from="a"b,to=c`:            nil,
		"stash=true":                     nil,
		"allow=nothing":                  nil,
		"key=":                           nil,
	} {
		m, err := Parse(Prefix+":"+line, token.NoPos)
		if (err != nil) != (want == nil) || err == nil && !reflect.DeepEqual(m.Value, want) {
			t.Errorf("%s gives %+v, %v; want %+v", line, m, err, want)
		}
	}
}
