package main

// What the controller's tests need counts among the versions that it starts with.
import _ "sigs.k8s.io/controller-runtime/pkg/client/fake"
