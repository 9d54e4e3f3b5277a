// Package imported holds the types of other projects' CRDs.
package imported

//go:generate nilsafe import --out . ../upstream
