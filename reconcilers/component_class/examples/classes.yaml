apiVersion: apps.kubeblocks.io/v1alpha1
kind: ComponentResourceConstraint
metadata:
  name: postgres-limits
  labels:
    resourceconstraint.kubeblocks.io/provider: example
spec:
  rules:
    - name: general
      cpu: {min: 500m, max: 8, step: 500m}
      memory: {minPerCPU: 1Gi, maxPerCPU: 4Gi}
  selector:
    - clusterDefRef: postgres
      components:
        - componentDefRef: server
          rules: [general]
---
# Accepted: status.classes lists general-0.5c1g, general-2c4g and reporting.
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ComponentClassDefinition
metadata:
  name: postgres-general
  labels:
    clusterdefinition.kubeblocks.io/name: postgres
    apps.kubeblocks.io/component-def-ref: server
spec:
  groups:
    - template: |
        cpu: {{ .cores }}
        memory: {{ or .gib 1 }}Gi
      vars: [cores, gib]
      series:
        - namingTemplate: general-{{ .cores }}c{{ or .gib 1 }}g
          classes:
            - args: ["0.5"]
            - args: ["2", "4"]
            - {name: reporting, cpu: 4, memory: 16Gi}
---
# Blocked with ClassNotAllowed, until the rule's cpu.max is raised to 32.
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ComponentClassDefinition
metadata:
  name: postgres-oversized
  labels:
    clusterdefinition.kubeblocks.io/name: postgres
    apps.kubeblocks.io/component-def-ref: server
spec:
  groups:
    - series:
        - classes:
            - {name: warehouse, cpu: 32, memory: 128Gi}
