# CRDs with everything that is awkward for a generator, and an object for each of them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgetry.codegen.example.com}
spec:
  group: codegen.example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgetry}
  versions:
    - name: v1alpha1
      served: false
      storage: false
      schema: {openAPIV3Schema: {type: object}}
    - name: v1beta1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}}}
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A "gadget" — see C:\new.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [tarballURL, mode, note]
              properties:
                tarballURL: {type: string, description: Where the code is.}
                mode: {type: string, enum: [Fast, Safe, ""], default: Safe}
                note: {type: string, nullable: true}
                $ref: {type: string}
                x-y: {type: integer}
                class: {type: string}
                from: {type: array, items: {type: string}}
                fooBar: {type: string}
                foo_bar: {type: string}
                foo-bar: {type: string}
                bytes: {type: string, format: byte}
                cls: {type: string}
                datetime: {type: string, format: date-time}
                dict: {type: object, additionalProperties: {type: string}}
                field: {type: string}
                list: {type: array, items: {type: integer}}
                replace: {type: boolean}
                self: {type: string}
                str: {type: string}
                'say "hi"': {type: string}
                podIPs: {type: array, items: {type: string}}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                ratios: {type: array, items: {type: number}}
                gaps: {type: array, items: {type: string, nullable: true}}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                values: {type: object, x-kubernetes-preserve-unknown-fields: true}
                open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: string}}}
                template:
                  type: object
                  x-kubernetes-embedded-resource: true
                  properties:
                    spec: {type: object, properties: {image: {type: string}}}
                selector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string}
                          values: {type: array, items: {type: string}}
            status:
              type: object
              required: [phase]
              properties:
                phase: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: models.codegen.example.com}
spec:
  group: codegen.example.com
  scope: Namespaced
  names: {kind: Model, plural: models}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: codegen.example.com/v1
kind: Gadget
metadata: {name: full}
spec:
  tarballURL: https://example.com/a.tgz
  mode: Fast
  note: null
  $ref: other
  x-y: 0
  class: gold
  from: []
  fooBar: camel
  foo_bar: snake
  foo-bar: kebab
  bytes: aGk=
  cls: c
  datetime: "2024-05-06T07:08:09.123456789+02:00"
  dict: {a: b}
  field: ""
  list: [1, 2]
  replace: false
  self: s
  str: t
  'say "hi"': hello
  podIPs: [10.0.0.1]
  port: 50%
  ratios: [1, 0.5, 9007199254740993]
  gaps: [a, null]
  anything: [1, {b: null}]
  values: {deep: {gone: null}}
  open: {known: k, unknown: [1]}
  template: {apiVersion: v1, kind: Thing, metadata: {labels: {a: b}}, spec: {image: nginx}}
  selector: {matchExpressions: [{key: tier, operator: Exists}]}
status:
  phase: Ready
  conditions: [{type: Ready, status: "True", reason: Done, message: "", lastTransitionTime: "2024-05-06T07:08:09Z"}]
---
apiVersion: codegen.example.com/v1
kind: Model
metadata: {name: free, namespace: default}
spec: [anything, at, all]
