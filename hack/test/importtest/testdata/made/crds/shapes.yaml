# Every shape of schema, each with and without null and a default.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shapes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shape, plural: shapes}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            status: {type: object, nullable: true, default: {}, properties: {ready: {type: integer, default: -1}}}
            spec:
              type: object
              properties:
                small: {type: integer, format: int32}
                big: {type: integer, format: int64, default: 9007199254740993}
                level: {type: integer, enum: [-1, 0, 9007199254740993]}
                ratio: {type: number, default: 0.5, enum: [0, 0.5, 1.5]}
                weight: {type: number}
                port: {x-kubernetes-int-or-string: true, default: 4294967296}
                memory: {anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true, default: 1024Mi}
                since: {type: string, format: date-time}
                key: {type: string, format: byte, default: YQ==}
                closed: {type: object}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {a: null, b: [1]}}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                untyped: {x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: string}}}
                plugins: {type: object, additionalProperties: {x-kubernetes-preserve-unknown-fields: true}}
                anyKeys: {type: object, additionalProperties: true}
                matrix: {type: array, items: {type: array, items: {type: object, additionalProperties: {type: number}}}}
                open:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  default: {other: [null]}
                  properties:
                    known: {type: boolean, default: true}
                    additionalProperties: {type: string}
                keyed:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    note: {type: string, nullable: true}
                    old: {type: string, nullable: true}
                    ports: &ports
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [port, protocol]
                      items:
                        type: object
                        required: [port]
                        properties: {name: {type: string}, port: {type: integer}, protocol: {type: string, default: TCP}}
                    "a,b": *ports
                openList:
                  type: array
                  x-kubernetes-preserve-unknown-fields: true
                  items: {type: object, properties: {a: {type: string}}}
                mixed:
                  type: object
                  properties: {a: {type: string}}
                  additionalProperties: {type: object, properties: {b: {type: integer, default: 2}}}
                raw: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                embedded:
                  type: object
                  x-kubernetes-embedded-resource: true
                  default: {apiVersion: v1, kind: Pod, metadata: {labels: {a: b}}}
                  properties:
                    name: {type: string}
                    spec: {type: object, properties: {size: {type: integer, default: 1}}}
                template:
                  type: object
                  properties:
                    metadata: {type: object, properties: {labels: {type: object, additionalProperties: {type: string}}}}
                nulls:
                  type: object
                  default: {tries: null}
                  required: [needed]
                  properties:
                    needed: {type: string, nullable: true, default: a}
                    text: {type: string, nullable: true}
                    textIsNull: {type: boolean}
                    tries: {type: integer, nullable: true, default: 3}
                    mode: {type: string, nullable: true, enum: [a, b, null]}
                    port: {x-kubernetes-int-or-string: true, nullable: true}
                    free: {x-kubernetes-preserve-unknown-fields: true, nullable: true, default: 1}
                    tags: {type: array, nullable: true, default: [a, null], items: {type: string, nullable: true}}
                    byName: {type: object, nullable: true, additionalProperties: {type: integer, nullable: true, default: 1}}
                    rows: {type: array, items: {type: array, nullable: true, items: {type: boolean}}}
                    limits: {type: object, nullable: true, default: {}, properties: {max: {type: integer, default: 2}}}
                    rules: {type: array, items: {type: object, nullable: true, properties: {max: {type: integer, default: 2}}}}
                itemDefaults:
                  type: object
                  properties:
                    counts: {type: array, items: {type: integer, default: 7}}
                    free: {type: array, items: {x-kubernetes-preserve-unknown-fields: true, default: {a: 1}}}
                    pools:
                      type: object
                      additionalProperties:
                        type: array
                        default: [{}]
                        items: {type: object, properties: {min: {type: integer, default: 2}}}
                    rules: {type: array, default: [{}], items: {type: object, default: {max: 9}, properties: {max: {type: integer, default: 2}}}}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, minimum: 0}
                source: &endpoint {type: object, properties: {host: {type: string}, tls: {type: object, properties: {verify: {type: boolean, default: true}}}}}
                target: *endpoint
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: numbers.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Number, plural: numbers}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {value: {type: number}}}}}
