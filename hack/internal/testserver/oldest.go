//go:build oldest

package testserver

import "errors"

// The tag oldest goes with oldest.mod, which lacks the modules of the in-process server.
func (s *Server) startInProcess() error {
	return errors.New("the oldest libraries are tested on kube-apiserver only: set KUBEBUILDER_ASSETS")
}
