apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: markeds.lossy.example.com
spec:
  group: lossy.example.com
  names:
    kind: Marked
    listKind: MarkedList
    plural: markeds
    singular: marked
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              encodings:
                properties:
                  cpu:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  every:
                    type: string
                  grace:
                    default: 5s
                    type: string
                  limit:
                    type: string
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    x-kubernetes-int-or-string: true
                  quotas:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    type: object
                  raw:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  since:
                    format: date-time
                    type: string
                  surge:
                    anyOf:
                    - type: integer
                    - type: string
                    x-kubernetes-int-or-string: true
                  until:
                    format: date-time
                    type: string
                  wait:
                    type: string
                type: object
              lists:
                properties:
                  both:
                    items:
                      type: string
                    type: array
                  byName:
                    additionalProperties:
                      items:
                        properties:
                          name:
                            pattern: ^v\d+(-[a-z]{2,3})?$
                            type: string
                          weight:
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    type: object
                  kept:
                    items:
                      type: string
                    type: array
                  "null":
                    items:
                      type: string
                    type: array
                  pointer:
                    items:
                      type: string
                    type: array
                  skip:
                    default:
                    - a
                    items:
                      type: string
                    type: array
                  some:
                    items:
                      properties:
                        name:
                          pattern: ^v\d+(-[a-z]{2,3})?$
                          type: string
                        weight:
                          format: int32
                          type: integer
                      required:
                      - name
                      type: object
                    minItems: 2
                    type: array
                  tags:
                    items:
                      type: string
                    type: array
                type: object
              nulls:
                properties:
                  defaulted:
                    default: 1
                    format: int32
                    nullable: true
                    type: integer
                  needed:
                    format: int32
                    nullable: true
                    type: integer
                  omitted:
                    format: int32
                    nullable: true
                    type: integer
                  written:
                    format: int32
                    nullable: true
                    type: integer
                required:
                - needed
                type: object
              others:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                  needs:
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  ports:
                    items:
                      properties:
                        containerPort:
                          format: int32
                          type: integer
                        hostIP:
                          type: string
                        hostPort:
                          format: int32
                          type: integer
                        name:
                          type: string
                        protocol:
                          default: TCP
                          type: string
                      required:
                      - containerPort
                      type: object
                    type: array
                  secret:
                    properties:
                      key:
                        type: string
                      name:
                        default: ""
                        type: string
                      optional:
                        type: boolean
                    required:
                    - key
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              required:
                properties:
                  always:
                    format: int32
                    type: integer
                  hosts:
                    items:
                      type: string
                    type: array
                  name:
                    type: string
                  weight:
                    default: 1
                    format: int32
                    type: integer
                required:
                - always
                - hosts
                - name
                - weight
                type: object
              scalars:
                properties:
                  above:
                    exclusiveMinimum: true
                    format: int64
                    minimum: 0
                    type: integer
                  chosen:
                    default: fast
                    enum:
                    - fast
                    - slow
                    type: string
                  data:
                    format: byte
                    type: string
                  day:
                    format: date
                    type: string
                  drain:
                    default: true
                    type: boolean
                  example.com/odd:
                    type: string
                  kept:
                    format: int32
                    type: integer
                  loose:
                    pattern: ^[a-z]*$
                    type: string
                  nulled:
                    default: 2
                    format: int32
                    type: integer
                  "off":
                    default: false
                    type: boolean
                  positive:
                    default: 2
                    format: int32
                    minimum: 1
                    type: integer
                  ratio:
                    type: number
                  size:
                    format: int32
                    type: integer
                  skew:
                    default: 0
                    format: int32
                    type: integer
                  tight:
                    pattern: ^[a-z]+$
                    type: string
                  tries:
                    default: 3
                    format: int32
                    type: integer
                required:
                - tries
                type: object
              structs:
                properties:
                  burst:
                    format: int32
                    type: integer
                  counter:
                    properties:
                      count:
                        format: int32
                        type: integer
                    required:
                    - count
                    type: object
                  defaulted:
                    default:
                      burst: 2
                    properties:
                      burst:
                        format: int32
                        type: integer
                    type: object
                  empty:
                    default: {}
                    properties:
                      burst:
                        format: int32
                        type: integer
                    type: object
                  named:
                    properties:
                      name:
                        pattern: ^v\d+(-[a-z]{2,3})?$
                        type: string
                      weight:
                        format: int32
                        type: integer
                    required:
                    - name
                    type: object
                  omitted:
                    properties:
                      burst:
                        format: int32
                        type: integer
                    type: object
                  value:
                    properties:
                      burst:
                        format: int32
                        type: integer
                    type: object
                type: object
            type: object
          status:
            properties:
              phase:
                enum:
                - fast
                - slow
                type: string
              ready:
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
