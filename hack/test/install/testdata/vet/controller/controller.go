package controller

import v1 "example.com/pool/api/v1"

func Describe(pool *v1.Pool) (replicas, port int32) {
	replicas = *pool.Spec.Replicas // it has a default
	port = pool.Spec.Gateway.Port  // it is optional
	return replicas, port
}
