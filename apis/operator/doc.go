// Package operator starts a controller-runtime manager that loses no declared value.
package operator
