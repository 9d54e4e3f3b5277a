// Package operator sets up a controller-runtime manager that loses no declared value.
//
// Call [NewManager] in place of controller-runtime's. Controllers need no change.
package operator
