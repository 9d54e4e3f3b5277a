# Constraints that markers cannot spell, on types that share one declaration.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rules.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Rule, plural: rules}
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
              x-kubernetes-validations: [{rule: "!has(self.none)", message: "no */ \"none\""}]
              properties:
                none: {type: string, nullable: true, description: "+required\n//go:generate false\u2028"}
                short: {type: object, default: {}, description: Short., properties: {a: {type: string, maxLength: 3}}}
                long: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: string, maxLength: 9}}}
                both: {type: string, allOf: [{enum: [a, b]}, {enum: [b, c]}]}
                either:
                  type: object
                  anyOf: [{properties: {a: {enum: [x]}}}, {not: {required: [a]}}]
                  properties: {a: {type: string}}
                counts: {type: array, items: {type: integer, format: int32, default: 7}}
                byName: {type: object, additionalProperties: {type: string, enum: [a]}}
                size: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                ratio: {type: number, maximum: 1}
                raw: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {"a,b": {type: string}}}
