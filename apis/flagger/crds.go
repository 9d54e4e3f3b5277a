// Package flagger holds the CustomResourceDefinitions of the Flagger API in
// the packages below it.
package flagger

import "embed"

// CRDs holds one YAML file per kind, at its top level: match them with "*.yaml".
//
// Canary is served as v1beta1 and v1alpha3. Give its definition a conversion
// webhook before anything uses v1alpha3: without one the server only relabels
// objects, and prunes what does not fit.
//
//go:embed *.yaml
var CRDs embed.FS
