# Names that Go, its struct tags or the generated methods object to.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: names.odd.example.com}
spec:
  group: odd.example.com
  scope: Namespaced
  names: {kind: Name, plural: names}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: "+kubebuilder:object:generate=false\n+nilsafe:hub=example.com/none\n+build ignore"
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            name: {type: string, default: root}
            labels: {type: array, items: {type: string}}
            objectKind: {type: boolean}
            objectMeta: {type: object, properties: {a: {type: string}}}
            typeMeta: {type: integer}
            groupVersionKind: {type: string}
            deepCopyObject: {type: boolean}
            Kind: {type: string}
            list: {type: object, properties: {b: {type: string}}}
            spec:
              type: object
              properties:
                type: {type: string}
                func: {type: boolean}
                range: {type: object, properties: {go: {type: integer}}}
                nil: {type: string}
                foo: {type: string}
                getFoo: {type: string}
                getGetFoo: {type: string}
                setFoo: {type: boolean}
                hasFoo: {type: boolean}
                clearFoo: {type: boolean}
                ensureRange: {type: boolean}
                deepCopy: {type: boolean}
                deepCopyInto: {type: boolean}
                deepEqual: {type: boolean}
                applyDefaults: {type: boolean}
                marshalJSON: {type: boolean}
                string: {type: string}
                fooBar: {type: object, properties: {a: {type: integer}}}
                foo_bar: {type: object, properties: {b: {type: integer}}}
                foo-bar: {type: object, properties: {c: {type: integer}}}
                FooBar: {type: object, properties: {d: {type: integer}}}
                foo.bar: {type: integer, default: 4}
                foo bar: {type: integer}
                url: {type: string}
                URL: {type: string}
                2fa: {type: boolean, default: true}
                _: {type: string}
                $ref: {type: string}
                größe: {type: integer}
                名前: {type: string}
                example.com/key: {type: string}
                spec: {type: object, properties: {e: {type: string}}}
                status: {type: object, properties: {f: {type: string}}}
                onlyUntagged: {type: object, properties: {"a,b": {type: object}}}
                untagged:
                  type: object
                  default: {"a,b": 0}
                  properties:
                    "": {type: string, default: empty}
                    "-": {type: boolean, default: true}
                    "a,b": {type: integer, default: 3}
                    "a,omitempty": {type: integer, nullable: true, default: 1}
                    'q"uote': {type: array, items: {type: string}}
                    'back\slash': {type: object, properties: {n1: {type: integer, default: 1}}}
                    "back`quote": {type: string}
                    "it's %s": {type: string}
                    "two\nlines": {type: object, properties: {"🙂": {type: string}}}
                    plain: {type: string}
                text:
                  type: string
                  description: "+kubebuilder:default=injected\n  +default=\"injected\"\n\u00a0+nilsafe:nonsense\n//go:generate false\ngo:build ignore\n*/ func init() { panic(1) } /*\r}\rfunc init() { panic(2) }\u2028\0\ufeff\u202e %d"
                mode:
                  type: string
                  enum: ["", "a b", "a-b", "A-B", "a;b", "a,b", "\"q\"", "''", "``", "*", "1", "true", "two\nlines", "{x}", "\ufeff"]
                  default: "two\nlines"
                quoted: {type: string, default: "ref(X) `a` \"b\" \\ */ %s \ufeff\0 \n// +required"}
            status: {type: object, properties: {g: {type: string}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: namespecs.odd.example.com}
spec:
  group: odd.example.com
  scope: Cluster
  names: {kind: NameSpec, plural: namespecs}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.aux.09.example}
spec:
  group: aux.09.example
  scope: Cluster
  names: {kind: my-thing, listKind: Things, plural: things}
  versions:
    - {name: go, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: number}}}}}
    - {name: v1-beta, served: false, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
