// Package v1alpha3 holds the Canary of Flagger 0.23, and converts it to and
// from v1beta1 with nothing lost. Getters give the values that 0.23 used for
// unset fields.
//
// +groupName=flagger.app
// +nilsafe:hub=github.com/nilsafe/nilsafe/apis/flagger/v1beta1
package v1alpha3
