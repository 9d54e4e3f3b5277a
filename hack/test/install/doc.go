// Package install tries the committed project as a new user would, from outside
// the checkout. Run it with make install-test.
package install
