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
          status: {type: object, properties: {state: {type: string}}}
          spec:
            type: object
            properties:
              anEnumShrinks: {type: string, enum: [a]}
              aPatternGainsAnAnchor: {type: string, pattern: '^[0-9]+$'}
              aLengthUnderAPattern: {type: string, pattern: '^(ab)+$', maxLength: 4}
              aFormat: {type: string, format: date-time}
              theSameBoundOnNumbers: {type: number, minimum: 1}
              anotherFactor: {type: integer, multipleOf: 4}
              numberToInteger: {type: integer}
              intOrStringToInteger: {type: integer}
              noLongerNullable: {type: string}
              aNullItem: {type: array, items: {type: string}}
              aDefaultIsAdded: {type: string, default: a}
              aNewRequiredField: {type: object, required: [owner], properties: {owner: {type: string}}}
              freeFormIsClosed: {type: object}
              fewerKeys: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, required: [a, b], properties: {a: {type: string}, b: {type: integer}}}}
              anyofBecomesOneof: {type: object, properties: {a: {type: boolean}, b: {type: boolean}}, oneOf: [{required: [a]}, {required: [b]}]}
              not: {type: string, not: {enum: [root]}}
              aRuleOnTwoOldFields: {type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, x-kubernetes-validations: [{rule: self.a <= self.b}]}
              theSameRuleOnAnotherType: {type: string, format: duration, enum: [60s, 1m], x-kubernetes-validations: [{rule: "string(self) != '60s'"}]}
              aWitnessObeysItsSiblingsRules: {type: object, required: [mode], properties: {mode: {type: string}, id: {type: string, pattern: '^x[0-9]$'}}}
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
      openAPIV3Schema: {type: object, required: [spec], properties: {spec: {type: object}}}
