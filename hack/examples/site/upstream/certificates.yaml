---
# A made-up CRD of another project, with what real ones have: CEL, a oneOf, defaults, keyed lists and a null.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: certificates.certs.example.com}
spec:
  group: certs.example.com
  scope: Namespaced
  names: {kind: Certificate, plural: certificates}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [secretName]
              x-kubernetes-validations:
                - {rule: self.renewDays < self.days, message: it must be renewed before it ends}
                - {rule: has(self.hosts) || has(self.email), message: it needs a subject}
              properties:
                secretName: {type: string, maxLength: 63, description: secretName names the Secret that holds the key.}
                days: {type: integer, minimum: 1, default: 90}
                renewDays: {type: integer, minimum: 0, default: 30}
                email: {type: string, nullable: true}
                issuer:
                  type: object
                  oneOf: [{required: [name]}, {required: [url]}]
                  properties: {name: {type: string}, url: {type: string}}
                hosts:
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, challenge]
                    properties:
                      name: {type: string}
                      challenge: {type: string, enum: [dns, http]}
                      wildcard: {type: boolean}
