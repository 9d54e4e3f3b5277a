package controller

import appsv1 "example.com/pools/api/v1"

var _ appsv1.Pool
