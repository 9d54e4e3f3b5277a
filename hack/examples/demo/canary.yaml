apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: shop
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: shop
  skipAnalysis: false # undo a manual true
  service:
    port: 8080
    hosts: []
    retries:
      attempts: 0 # never retry
  analysis:
    interval: 1m
    threshold: 5
    stepWeight: 10
    primaryReadyThreshold: 0 # unset would mean 100
