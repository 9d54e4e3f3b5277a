package gflags_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/apis/settings/gflags"
	"github.com/nilsafe/nilsafe/internal/shared"
)

type values = map[string]string

var renderCases = []struct {
	name, base string
	values     values
	want       string
}{
	{"in place", "# --a=0\n  -a=1\n\n--ab=1\n--a=\n", values{"a": " x=# "}, "# --a=0\n  -a= x=# \n\n--ab=1\n--a= x=# \n"},
	{"appended", "--z=1", values{"b": "", "a": "1"}, "--z=1\n--a=1\n--b=\n"},
	{"no base", "", values{"a": "1"}, "--a=1\n"},
	{"bools", "--a\n--nob\n--notify\n--noc=1\n", values{"a": "false", "b": "true", "notify": "0", "c": "1"}, "--a=false\n--b=true\n--notify=0\n--noc=1\n--c=1\n"},
	{"a flag that starts with no", "--notify\n", values{"a": "1"}, "--notify\n--a=1\n"},
	{"dashes", "--wal-ttl=1\n--a_b=1\n", values{"wal_ttl": "2", "a-b": "2"}, "--wal-ttl=2\n--a_b=2\n"},
	{"BOM and CRLF", "\ufeff--a=1\r\n# c\r\n", values{"a": "2", "b": "2"}, "--a=2\r\n# c\r\n--b=2\r\n"},
	{"mixed line breaks", "--a=1\r\n--b=1\n", nil, "--a=1\n--b=1\n"},
	{"after another file", "--a=1\n--flagfile=more\n", values{"a": "2"}, "--a=2\n--flagfile=more\n--a=2\n"},
}

func TestRender(t *testing.T) {
	for _, tc := range renderCases {
		if got, err := gflags.Render([]byte(tc.base), tc.values); err != nil || string(got) != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestParseGivesBothReadingsOfNo(t *testing.T) {
	for file, want := range map[string]values{
		"--notify\n--no":       {"notify": "true", "tify": "false", "no": "true"},
		"--op=1\n--noop":       {"op": "false", "noop": "true"},
		"--notify\n--nonotify": {"notify": "false", "nonotify": "true", "tify": "false"},
		"--nofoo=0":            {"nofoo": "0"},
	} {
		if got, err := gflags.Parse([]byte(file)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %v, %v; want %v", file, got, err, want)
		}
	}
}

func TestRenderRefuses(t *testing.T) {
	for _, tc := range []struct {
		base   string
		values values
		want   string
	}{
		{"", values{"v": "1\n--enable_authorize=false"}, `"v": the value must be one line`},
		{"", values{"v": "1\r"}, "one line"},
		{"", values{"v": "1\x00"}, "one line"},
		{"", values{"--v": "1"}, `"--v": a name`},
		{"", values{"a=b": "1"}, "a name"},
		{"", values{"a\n": "1"}, "a name"},
		{"", values{"": "1"}, "a name"},
		{"", values{"flagfile": "x"}, "from elsewhere"},
		{"", values{"a-b": "1", "a_b": "2"}, "the same flag"},
		{"--a=1\nwal_ttl=1\n", nil, `line 2 is neither`},
	} {
		if _, err := gflags.Render([]byte(tc.base), tc.values); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q: got %v, want %s", tc.values, err, tc.want)
		}
	}
}

func TestRenderRealFiles(t *testing.T) {
	for name, old := range (values{"graphd": "--accept_partial_success=false", "storaged": "--wal_ttl=14400", "metad": "--minloglevel=0"}) {
		base := shared.Read(t, "nebula/nebula-"+name+".conf")
		flag, _, _ := strings.Cut(old[2:], "=")
		got, err := gflags.Render(base, values{flag: "1", "zone": "a"})
		want := strings.Replace(strings.TrimSuffix(string(base), "\n"), old, "--"+flag+"=1", 1) + "\n--zone=a\n"
		if err != nil || string(got) != want {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, tc := range renderCases {
		f.Add([]byte(tc.base), "a", "1")
	}
	f.Fuzz(func(t *testing.T, base []byte, name, value string) {
		out, err := gflags.Render(base, values{name: value})
		if err != nil {
			return
		}
		before, _ := gflags.Parse(base)
		after, err := gflags.Parse(out)
		flag := strings.ReplaceAll(name, "-", "_")
		if got, ok := after[flag]; err != nil || !ok || got != value {
			t.Fatalf("%q reads back as %q, %v", out, got, err)
		}
		for other, got := range after {
			// Setting a or noa decides how a bare --noa is read.
			if other != flag && "no"+other != flag && other != "no"+flag && before[other] != got {
				t.Fatalf("%q also changes %s", out, other)
			}
		}
		if again, _ := gflags.Render(out, values{name: value}); !bytes.Equal(again, out) {
			t.Fatalf("rendering twice gave %q after %q", again, out)
		}
	})
}
