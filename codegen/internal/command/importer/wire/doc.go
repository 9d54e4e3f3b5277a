// Package wire is the code that import copies into the packages that need it.
// Each file is copied from below its import block, and must be Go 1.24 with no
// dependency but apimachinery. Every field is exported, since go-cmp and
// equality.Semantic panic on any other.
package wire
