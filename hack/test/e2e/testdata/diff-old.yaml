# Each field of a Thing changes in one way between the two files, and a Root gains a required field at its top.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.diff.example.com}
spec:
  group: diff.example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {phase: {type: string}}}
          spec:
            type: object
            properties:
              anEnumShrinks: {type: string, enum: [a, b]}
              aPatternGainsAnAnchor: {type: string, pattern: '^[0-9]+'}
              aLengthUnderAPattern: {type: string, pattern: '^(ab)+$'}
              aFormat: {type: string}
              theSameBoundOnNumbers: {type: number, minimum: 0, exclusiveMinimum: true}
              anotherFactor: {type: integer, multipleOf: 2}
              numberToInteger: {type: number}
              intOrStringToInteger: {x-kubernetes-int-or-string: true}
              noLongerNullable: {type: string, nullable: true}
              aNullItem: {type: array, items: {type: string, nullable: true}}
              aDefaultIsAdded: {type: string}
              aNewRequiredField: {type: object}
              freeFormIsClosed: {type: object, x-kubernetes-preserve-unknown-fields: true}
              fewerKeys: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, b], items: {type: object, required: [a, b], properties: {a: {type: string}, b: {type: integer}}}}
              anyofBecomesOneof: {type: object, properties: {a: {type: boolean}, b: {type: boolean}}, anyOf: [{required: [a]}, {required: [b]}]}
              not: {type: string}
              aRuleOnTwoOldFields: {type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}}
              theSameRuleOnAnotherType: {type: string, enum: [60s, 1m], x-kubernetes-validations: [{rule: "string(self) != '60s'"}]}
              aWitnessObeysItsSiblingsRules: {type: object, required: [mode], x-kubernetes-validations: [{rule: "!has(self.old) || self.mode == 'z' && has(self.id)"}], properties: {old: {type: boolean}, mode: {type: string}, id: {type: string, pattern: '^x[0-9]$'}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: roots.diff.example.com}
spec:
  group: diff.example.com
  scope: Namespaced
  names: {kind: Root, plural: roots}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object}}}
