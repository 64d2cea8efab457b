# Written by `make chart`. Do not edit.
---
app-chart:
  shardable: true
  rules:
  - apiGroups:
    - ''
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
    clusterWide: true
  - apiGroups:
    - ''
    resources:
    - configmaps
    - secrets
    verbs:
    - create
    - patch
    - delete
    setting: chartNamespace
    namespaces: giantswarm
  - apiGroups:
    - application.giantswarm.io
    resources:
    - charts
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
    setting: chartNamespace
    namespaces: giantswarm
  - apiGroups:
    - ''
    resources:
    - configmaps
    - secrets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - application.giantswarm.io
    resources:
    - apps
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - application.giantswarm.io
    resources:
    - apps/status
    verbs:
    - patch
  - apiGroups:
    - application.giantswarm.io
    resources:
    - catalogs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - helm.toolkit.fluxcd.io
    resources:
    - helmreleases
    verbs:
    - get
    - list
    - watch
component-class:
  shardable: true
  rules:
  - apiGroups:
    - apps.kubeblocks.io
    resources:
    - componentclassdefinitions
    verbs:
    - get
    - list
    - watch
    - patch
    clusterWide: true
  - apiGroups:
    - apps.kubeblocks.io
    resources:
    - componentclassdefinitions/status
    verbs:
    - patch
    clusterWide: true
  - apiGroups:
    - apps.kubeblocks.io
    resources:
    - componentresourceconstraints
    verbs:
    - get
    - list
    - watch
    clusterWide: true
  - apiGroups:
    - ''
    resources:
    - events
    verbs:
    - create
    - patch
    namespaces:
    - default
required-capability:
  shardable: false
  rules:
  - apiGroups:
    - ''
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - halkyon.io
    resources:
    - capabilities
    - components
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - halkyon.io
    resources:
    - components/status
    verbs:
    - patch
volume-class:
  shardable: true
  rules:
  - apiGroups:
    - ''
    resources:
    - persistentvolumes
    verbs:
    - get
    - list
    - watch
    clusterWide: true
  - apiGroups:
    - internal.admin.acorn.io
    resources:
    - clustervolumeclassinstances
    verbs:
    - get
    - list
    - watch
    clusterWide: true
  - apiGroups:
    - ''
    resources:
    - configmaps
    verbs:
    - get
    - list
    - watch
    namespaces:
    - acorn-system
  - apiGroups:
    - internal.acorn.io
    resources:
    - appinstances
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - internal.acorn.io
    resources:
    - appinstances/status
    verbs:
    - patch
  - apiGroups:
    - internal.admin.acorn.io
    resources:
    - projectvolumeclassinstances
    verbs:
    - get
    - list
    - watch
volume-overlay:
  shardable: false
  rules:
  - apiGroups:
    - ''
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - apps
    resources:
    - daemonsets
    - deployments
    - statefulsets
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - trimtab.dev
    resources:
    - volumeoverlays
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - trimtab.dev
    resources:
    - volumeoverlays/status
    verbs:
    - patch
