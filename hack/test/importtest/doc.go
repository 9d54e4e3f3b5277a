// Package importtest runs the round-trip suite on what nilsafe import writes.
// Each test makes a module in a temporary folder, with the tests under testdata.
package importtest
