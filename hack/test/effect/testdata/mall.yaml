apiVersion: example.com/v1
kind: Mall
metadata: {name: mall}
spec: {floors: 2}
