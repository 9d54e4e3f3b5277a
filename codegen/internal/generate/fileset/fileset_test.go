package fileset

import (
	"errors"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestWriteIsAllOrNothing(t *testing.T) {
	set := Set{
		"a.go": []byte("new"), "b.go": nil, "c/d/new.go": []byte("new"), "e.go": []byte("new"),
		"same.go": []byte("old"),
	}
	const renames = 3
	for failing := range renames + 1 {
		t.Chdir(t.TempDir())
		for _, name := range []string{"a.go", "b.go", "e.go", "same.go"} {
			testmod.Write(t, name, "old")
		}
		want, calls := testmod.Snapshot(t), 0
		rename = func(from, to string) error {
			if calls++; calls == failing+1 {
				return errors.New("planted")
			}
			return os.Rename(from, to)
		}
		t.Cleanup(func() { rename = os.Rename })
		_, err := set.Write()
		if failing == renames {
			want = map[string]string{"a.go": "new", "c/d/new.go": "new", "e.go": "new", "same.go": "old"}
		}
		if _, noFolder := os.Stat("c"); (err != nil) != (failing < renames) || (noFolder != nil) != (err != nil) {
			t.Errorf("rename %d fails: Write gives %v, and the new folder %v", failing, err, noFolder)
		}
		if diff := cmp.Diff(want, testmod.Snapshot(t)); diff != "" {
			t.Errorf("rename %d fails: %s", failing, diff)
		}
	}
}
