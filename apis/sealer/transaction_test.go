package sealer

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAPathIsNotBothFileAndFolder(t *testing.T) {
	for first, second := range map[string]string{"a": "a/b/c", "a/b/c": "a"} {
		tx, err := begin(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := tx.open(first); err != nil {
			t.Fatal(err)
		}
		if _, err := tx.open(second); err == nil {
			t.Errorf("%s was accepted after %s", second, first)
		}
	}
}

func TestCommitUndoesEarlierRenames(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "old"), []byte("before"), 0o644); err != nil {
		t.Fatal(err)
	}
	tx, err := begin(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"old", "a/b/new", "last"} {
		f, err := tx.open(path)
		if err != nil {
			t.Fatal(err)
		}
		f.content = []byte("after")
	}
	failure := errors.New("disk failure")
	tx.rename = func(from, to string) error {
		if filepath.Base(to) == "last" {
			return failure
		}
		return os.Rename(from, to)
	}
	if err := tx.commit(); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	left, _ := os.ReadDir(root)
	if old, _ := os.ReadFile(filepath.Join(root, "old")); len(left) != 1 || string(old) != "before" {
		t.Errorf("left %v, with old holding %q", left, old)
	}
}
