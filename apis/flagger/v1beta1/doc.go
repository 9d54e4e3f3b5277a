// Package v1beta1 holds Flagger's Canary, MetricTemplate and AlertProvider, in
// types that keep false, 0, "", [] and {} apart from unset. They have exactly
// the properties of the CRDs of Flagger v1.44.
//
// A getter gives the declared value or, for an unset field, the one that
// Flagger then uses. Where Flagger also overrides a declared value, such as an
// interval under ten seconds, a method named Effective... gives what it acts on.
//
// +groupName=flagger.app
package v1beta1
