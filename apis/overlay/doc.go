// Package overlay lays declared values over existing ones, zeros included, and
// leaves everything else alone.
//
// [Merge] and [Drift] work on Go values, [Patch] on a Go value and JSON or YAML,
// [Edit] on the JSON of an object, and [YAML] on the text of a file. They are for
// overrides: none sees what is no longer declared. For a desired state, use package children.
//
// A Go field is declared unless it holds the zero value of its type. So a
// pointer to false, 0 or "" is declared, and so is an empty list or map that is
// not nil, but a plain bool that is false is not: it cannot be told from one
// that nobody set. Entries of maps and items of lists are always declared.
package overlay
