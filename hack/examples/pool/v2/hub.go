package v2

// Hub marks the hub for controller-runtime v0.22.
func (*Pool) Hub() {}
