- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: appinstances.internal.acorn.io}
  spec:
    group: internal.acorn.io
    names: {kind: AppInstance, plural: appinstances, singular: appinstance}
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: apps.application.giantswarm.io}
  spec:
    group: application.giantswarm.io
    names: {kind: App, plural: apps, singular: app}
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: capabilities.halkyon.io}
  spec:
    group: halkyon.io
    names: {kind: Capability, plural: capabilities, singular: capability}
    scope: Namespaced
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: catalogs.application.giantswarm.io}
  spec:
    group: application.giantswarm.io
    names: {kind: Catalog, plural: catalogs, singular: catalog}
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: charts.application.giantswarm.io}
  spec:
    group: application.giantswarm.io
    names: {kind: Chart, plural: charts, singular: chart}
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: clustervolumeclassinstances.internal.admin.acorn.io}
  spec:
    group: internal.admin.acorn.io
    names: {kind: ClusterVolumeClassInstance, plural: clustervolumeclassinstances, singular: clustervolumeclassinstance}
    scope: Cluster
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: componentclassdefinitions.apps.kubeblocks.io}
  spec:
    group: apps.kubeblocks.io
    names:
      kind: ComponentClassDefinition
      plural: componentclassdefinitions
      singular: componentclassdefinition
      shortNames: [ccd]
    scope: Cluster
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: componentresourceconstraints.apps.kubeblocks.io}
  spec:
    group: apps.kubeblocks.io
    names:
      kind: ComponentResourceConstraint
      plural: componentresourceconstraints
      singular: componentresourceconstraint
      shortNames: [crc]
    scope: Cluster
    versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: components.halkyon.io}
  spec:
    group: halkyon.io
    names: {kind: Component, plural: components, singular: component}
    scope: Namespaced
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: helmreleases.helm.toolkit.fluxcd.io}
  spec:
    group: helm.toolkit.fluxcd.io
    names: {kind: HelmRelease, plural: helmreleases, singular: helmrelease}
    scope: Namespaced
    versions:
    - name: v2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: projectvolumeclassinstances.internal.admin.acorn.io}
  spec:
    group: internal.admin.acorn.io
    names: {kind: ProjectVolumeClassInstance, plural: projectvolumeclassinstances, singular: projectvolumeclassinstance}
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: sites.release.trimtab.dev}
  spec:
    group: release.trimtab.dev
    names: {kind: Site, plural: sites, singular: site}
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                page: {type: string}
                replicas: {type: integer, format: int64, default: 1}
              required: [page]
            status:
              type: object
              properties:
                address: {type: string}
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status:
                        type: string
                        enum: ['False', 'True', Unknown]
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                    required: [type, status]
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
          required: [spec]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: volumeoverlays.trimtab.dev}
  spec:
    group: trimtab.dev
    names: {kind: VolumeOverlay, plural: volumeoverlays, singular: volumeoverlay}
    scope: Namespaced
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Kind, type: string, jsonPath: .spec.targetRef.kind}
      - {name: Target, type: string, jsonPath: .spec.targetRef.name}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Lays volumes and mounts over a workload's pod template, and takes them off when it is deleted.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                targetRef:
                  type: object
                  description: A workload in the same namespace. Its overlays apply in ascending order of name.
                  properties:
                    kind:
                      type: string
                      enum: [DaemonSet, Deployment, StatefulSet]
                    name: {type: string, minLength: 1, maxLength: 253}
                  required: [kind, name]
                volumes:
                  type: array
                  items:
                    type: object
                    properties:
                      strategy:
                        type: string
                        enum: [ErrorOnConflict, IgnoreNew, MergeConfigMapItems, Override]
                        description: What to do when the template already has a volume of this name.
                        default: Override
                      volume:
                        type: object
                        description: A core/v1 Volume.
                        properties:
                          name: {type: string, minLength: 1, maxLength: 63}
                          configMap:
                            type: object
                            properties:
                              name: {type: string}
                              items:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key: {type: string}
                                    path: {type: string}
                                    mode: {type: integer, format: int32}
                                  required: [key, path]
                                  x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                        required: [name]
                        x-kubernetes-preserve-unknown-fields: true
                    required: [volume]
                volumeMounts:
                  type: array
                  items:
                    type: object
                    properties:
                      strategy:
                        type: string
                        enum: [ErrorOnConflict, IgnoreNew, Override]
                        description: What to do when a container already has a mount at this path.
                        default: Override
                      containers:
                        type: array
                        items: {type: string, minLength: 1}
                        description: Names of containers or init containers. None means every regular container.
                        x-kubernetes-list-type: set
                      volumeMount:
                        type: object
                        description: A core/v1 VolumeMount.
                        properties:
                          name: {type: string, minLength: 1}
                          mountPath: {type: string, minLength: 1}
                        required: [name, mountPath]
                        x-kubernetes-preserve-unknown-fields: true
                    required: [volumeMount]
              required: [targetRef]
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status:
                        type: string
                        enum: ['False', 'True', Unknown]
                      reason: {type: string}
                      message: {type: string, maxLength: 32768}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                    required: [type, status, reason, message, lastTransitionTime]
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
          required: [spec]
