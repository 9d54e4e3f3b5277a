package crdfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
)

// Search returns the CRDs at or below root, in a tree that holds much else. It passes over the
// folders that skip names, and returns a file that mentions CRDs and cannot be read as a fault.
// Each file is named by what visit returns for its path.
func Search(
	tree fs.FS, root string, skip func(folder string) bool, visit func(path string) string,
) (crds []*CRD, faults []*Error, err error) {
	err = fs.WalkDir(tree, root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && path != root && skip(d.Name()):
			return fs.SkipDir
		case d.IsDir() || path != root && !isManifest(d.Name()):
			return nil
		}
		name := visit(path)
		data, err := source{open: func() (io.ReadCloser, error) { return tree.Open(path) }}.read()
		// UTF-16 has a zero byte in each of these letters.
		if err != nil || !bytes.Contains(bytes.ReplaceAll(data, []byte{0}, nil), []byte("CustomResourceDefinition")) {
			return err
		}
		found, err := parse(name, data, path != root)
		if fault, ok := errors.AsType[*Error](err); ok {
			faults, err = append(faults, fault), nil
		}
		crds = append(crds, found...)
		return err
	})
	return crds, faults, err
}
