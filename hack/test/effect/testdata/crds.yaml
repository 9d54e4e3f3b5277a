apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  names: {kind: Shop, plural: shops}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: has(self.zone) == has(oldSelf.zone) && (!has(self.zone) || self.zone == oldSelf.zone)
              properties:
                admin: {type: boolean}
                debug: {type: boolean}
                env: {type: object, additionalProperties: {type: string}}
                image: {type: string}
                ingress:
                  type: object
                  properties:
                    enabled: {type: boolean}
                    host: {type: string}
                labels: {type: object, additionalProperties: {type: string}}
                mode: {type: string, enum: [fast, slow]}
                motd: {type: string}
                portName: {type: string}
                replicas: {type: integer, minimum: 0, maximum: 99}
                storage: {type: string}
                tls:
                  type: object
                  properties:
                    secretName: {type: string}
                vault: {type: object, properties: {path: {type: string}}}
                workers: {type: integer, minimum: 0, maximum: 99}
                zone: {type: string, maxLength: 20}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: malls.example.com}
spec:
  group: example.com
  names: {kind: Mall, plural: malls}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties: {floors: {type: integer}, name: {type: string}}
