// Package flagger holds the CustomResourceDefinitions of the Flagger API in
// the packages below it.
package flagger

import "embed"

// CRDs holds one YAML file per kind, at its top level: match them with "*.yaml".
//
// They are safe to install as they are: Canary's v1alpha3 is declared but not
// served. To serve it, give the definition a conversion webhook and then set
// served to true. Without a webhook the server would only relabel objects, and
// prune what does not fit.
//
//go:embed *.yaml
var CRDs embed.FS
