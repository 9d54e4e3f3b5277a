apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: drifteds.lossy.example.com}
spec:
  group: lossy.example.com
  names: {kind: Drifted, plural: drifteds}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          report:
            type: object
            properties:
              ready: {type: boolean}
          spec:
            type: object
            properties:
              id: {type: string}
              maxSurge: {type: integer}
              token: {type: string}
              older:
                type: object
                properties:
                  size: {type: integer}
              closed: {type: object}
              open:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  burst: {type: integer, format: int32, minimum: 1}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              meta: {type: object}
              ref:
                type: object
                properties:
                  name: {type: string, minLength: 1}
                  namespace: {type: string}
              weight: {type: integer, default: 100}
              either:
                type: integer
                anyOf: [{maximum: -1}, {minimum: 1}]
              names:
                type: array
                items: {type: string, nullable: true}
