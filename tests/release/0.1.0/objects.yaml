/apis/release.trimtab.dev/v1/namespaces/sites/sites/home:
  apiVersion: release.trimtab.dev/v1
  kind: Site
  metadata:
    creationTimestamp: '2026-12-29T15:29:55Z'
    finalizers: [release.trimtab.dev/site]
    generation: 1
    managedFields:
    - apiVersion: release.trimtab.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"release.trimtab.dev/site": {}
      manager: site
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: release.trimtab.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:address: {}
          f:conditions:
            .: {}
            k:{"type":"Published"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: site
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    - apiVersion: release.trimtab.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:page: {}
          f:replicas: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:55Z'
    name: home
    namespace: sites
    resourceVersion: '293'
    uid: 9dffb076-fd84-459d-9cbc-cf65bd7365ad
  spec: {page: Hello, replicas: 1}
  status:
    address: home.sites.svc
    conditions:
    - {lastTransitionTime: '2026-12-29T15:29:55Z', message: '', reason: Applied, status: 'True', type: Published}
    observedGeneration: 1
/apis/application.giantswarm.io/v1alpha1/namespaces/shop/apps/billing:
  apiVersion: application.giantswarm.io/v1alpha1
  kind: App
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    finalizers: [operatorkit.giantswarm.io/app-operator-app]
    generation: 1
    managedFields:
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:catalog: {}
          f:kubeConfig:
            .: {}
            f:inCluster: {}
          f:name: {}
          f:namespace: {}
          f:userConfig:
            .: {}
            f:secret:
              .: {}
              f:name: {}
              f:namespace: {}
          f:version: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"operatorkit.giantswarm.io/app-operator-app": {}
      manager: app-chart
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:appVersion: {}
          f:release:
            .: {}
            f:reason: {}
            f:status: {}
          f:version: {}
      manager: app-chart
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: billing
    namespace: shop
    resourceVersion: '294'
    uid: 2033fc1e-c23a-4c9d-ad8a-707cce1afcb2
  spec:
    catalog: shop
    kubeConfig: {inCluster: true}
    name: billing
    namespace: shop
    userConfig:
      secret: {name: billing-keys, namespace: shop}
    version: 0.9.0
  status:
    appVersion: ''
    release: {reason: 'Secret shop/billing-keys does not exist: create it, or remove the reference', status: resource-not-found}
    version: ''
/apis/application.giantswarm.io/v1alpha1/namespaces/shop/apps/checkout:
  apiVersion: application.giantswarm.io/v1alpha1
  kind: App
  metadata:
    annotations: {app-operator.giantswarm.io/depends-on: storefront}
    creationTimestamp: '2026-12-29T15:29:54Z'
    finalizers: [operatorkit.giantswarm.io/app-operator-app]
    generation: 1
    managedFields:
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:app-operator.giantswarm.io/depends-on: {}
        f:spec:
          .: {}
          f:catalog: {}
          f:kubeConfig:
            .: {}
            f:inCluster: {}
          f:name: {}
          f:namespace: {}
          f:version: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"operatorkit.giantswarm.io/app-operator-app": {}
      manager: app-chart
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:appVersion: {}
          f:release:
            .: {}
            f:status: {}
          f:version: {}
      manager: app-chart
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: checkout
    namespace: shop
    resourceVersion: '299'
    uid: 74c1afa0-c6d5-4cea-9953-447e05b82867
  spec:
    catalog: shop
    kubeConfig: {inCluster: true}
    name: checkout
    namespace: shop
    version: 1.0.3
  status:
    appVersion: ''
    release: {status: ''}
    version: ''
/apis/application.giantswarm.io/v1alpha1/namespaces/shop/apps/storefront:
  apiVersion: application.giantswarm.io/v1alpha1
  kind: App
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    finalizers: [operatorkit.giantswarm.io/app-operator-app]
    generation: 1
    managedFields:
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:catalog: {}
          f:kubeConfig:
            .: {}
            f:inCluster: {}
          f:name: {}
          f:namespace: {}
          f:userConfig:
            .: {}
            f:configMap:
              .: {}
              f:name: {}
              f:namespace: {}
          f:version: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"operatorkit.giantswarm.io/app-operator-app": {}
      manager: app-chart
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:appVersion: {}
          f:release:
            .: {}
            f:status: {}
          f:version: {}
      manager: app-chart
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: storefront
    namespace: shop
    resourceVersion: '301'
    uid: bc875a09-a351-41d0-8729-616beecd5987
  spec:
    catalog: shop
    kubeConfig: {inCluster: true}
    name: storefront
    namespace: shop
    userConfig:
      configMap: {name: storefront-values, namespace: shop}
    version: v2.4.0
  status:
    appVersion: ''
    release: {status: ''}
    version: ''
/apis/apps.kubeblocks.io/v1alpha1/componentclassdefinitions/postgres-general:
  apiVersion: apps.kubeblocks.io/v1alpha1
  kind: ComponentClassDefinition
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    finalizers: [cluster.kubeblocks.io/finalizer]
    generation: 1
    labels: {apps.kubeblocks.io/component-def-ref: server, clusterdefinition.kubeblocks.io/name: postgres}
    managedFields:
    - apiVersion: apps.kubeblocks.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:apps.kubeblocks.io/component-def-ref: {}
            f:clusterdefinition.kubeblocks.io/name: {}
        f:spec:
          .: {}
          f:groups: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: apps.kubeblocks.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"cluster.kubeblocks.io/finalizer": {}
      manager: component-class
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: apps.kubeblocks.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:classes: {}
          f:observedGeneration: {}
      manager: component-class
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: postgres-general
    resourceVersion: '282'
    uid: ba13d1e7-30a1-40ad-be15-5cd381d1449e
  spec:
    groups:
    - series:
      - classes:
        - args: ['0.5']
        - args: ['2', '4']
        - {cpu: 4, memory: 16Gi, name: reporting}
        namingTemplate: general-{{ .cores }}c{{ or .gib 1 }}g
      template: 'cpu: {{ .cores }}

        memory: {{ or .gib 1 }}Gi

        '
      vars: [cores, gib]
  status:
    classes:
    - {cpu: 500m, memory: 1Gi, name: general-0.5c1g}
    - {cpu: '2', memory: 4Gi, name: general-2c4g}
    - {cpu: '4', memory: 16Gi, name: reporting}
    observedGeneration: 1
/apis/apps.kubeblocks.io/v1alpha1/componentclassdefinitions/postgres-oversized:
  apiVersion: apps.kubeblocks.io/v1alpha1
  kind: ComponentClassDefinition
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    finalizers: [cluster.kubeblocks.io/finalizer]
    generation: 1
    labels: {apps.kubeblocks.io/component-def-ref: server, clusterdefinition.kubeblocks.io/name: postgres}
    managedFields:
    - apiVersion: apps.kubeblocks.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:apps.kubeblocks.io/component-def-ref: {}
            f:clusterdefinition.kubeblocks.io/name: {}
        f:spec:
          .: {}
          f:groups: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: apps.kubeblocks.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"cluster.kubeblocks.io/finalizer": {}
      manager: component-class
      operation: Update
      time: '2026-12-29T15:29:55Z'
    name: postgres-oversized
    resourceVersion: '276'
    uid: df31263c-b79c-4189-91a3-377986d010da
  spec:
    groups:
    - series:
      - classes:
        - {cpu: 32, memory: 128Gi, name: warehouse}
/apis/halkyon.io/v1beta1/namespaces/required-capability/components/blog:
  apiVersion: halkyon.io/v1beta1
  kind: Component
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 1
    managedFields:
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:capabilities:
            .: {}
            f:requires: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:lastUpdate: {}
          f:message: {}
          f:reason: {}
      manager: required-capability
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: blog
    namespace: required-capability
    resourceVersion: '272'
    uid: 6792d506-01eb-4354-8634-e8670ea00b47
  spec:
    capabilities:
      requires:
      - autoBindable: true
        name: jobs
        spec: {category: queue, type: rabbitmq}
  status:
    conditions:
    - dependentName: jobs
      dependentType: {Group: halkyon.io, Kind: Capability, Version: v1beta1}
      lastTransitionTime: '2026-12-29T15:29:55Z'
      message: 'no Capability in this namespace has category "queue", type "rabbitmq": create one'
      reason: Failed
      type: Failed
    lastUpdate: '2026-12-29T15:29:55Z'
    message: 'jobs: no Capability in this namespace has category "queue", type "rabbitmq": create one'
    reason: Failed
/apis/halkyon.io/v1beta1/namespaces/required-capability/components/shop:
  apiVersion: halkyon.io/v1beta1
  kind: Component
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 2
    managedFields:
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:capabilities: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:capabilities:
            f:requires: {}
      manager: required-capability
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:lastUpdate: {}
          f:reason: {}
      manager: required-capability
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: shop
    namespace: required-capability
    resourceVersion: '283'
    uid: 21b3a463-87be-44bd-929a-22e0aabb5d23
  spec:
    capabilities:
      requires:
      - autoBindable: true
        boundTo: pg-main
        name: orders-db
        spec:
          category: database
          parameters:
          - {name: halkyon.pool, value: '20'}
          type: postgres
  status:
    conditions:
    - dependentName: orders-db
      dependentType: {Group: halkyon.io, Kind: Capability, Version: v1beta1}
      lastTransitionTime: '2026-12-29T15:29:55Z'
      reason: Ready
      type: Ready
    lastUpdate: '2026-12-29T15:29:55Z'
    reason: Ready
/apis/internal.acorn.io/v1/namespaces/blog/appinstances/journal:
  apiVersion: internal.acorn.io/v1
  kind: AppInstance
  metadata:
    creationTimestamp: '2026-12-29T15:29:55Z'
    generation: 1
    managedFields:
    - apiVersion: internal.acorn.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:volumes: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:55Z'
    - apiVersion: internal.acorn.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:appSpec:
            .: {}
            f:volumes:
              .: {}
              f:cache: {}
              f:data:
                .: {}
                f:size: {}
              f:uploads: {}
          f:namespace: {}
      manager: test
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    - apiVersion: internal.acorn.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions: {}
          f:resolvedOfferings:
            .: {}
            f:volumes:
              .: {}
              f:cache:
                .: {}
                f:accessModes: {}
                f:class: {}
                f:size: {}
              f:data:
                .: {}
                f:accessModes: {}
                f:class: {}
                f:size: {}
              f:uploads:
                .: {}
                f:accessModes: {}
                f:class: {}
                f:size: {}
      manager: volume-class
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: journal
    namespace: blog
    resourceVersion: '288'
    uid: 5b2a018e-1bfb-4968-a742-e9cc201fae04
  spec:
    volumes:
    - {size: '25', target: data}
    - {target: uploads, volume: archive}
  status:
    appSpec:
      volumes:
        cache: {}
        data: {size: 5G}
        uploads: {}
    conditions:
    - {lastTransitionTime: '2026-12-29T15:29:55Z', observedGeneration: 1, reason: Success, status: 'True', success: true,
      type: resolved-offerings}
    namespace: blog-journal
    resolvedOfferings:
      volumes:
        cache:
          accessModes: [readWriteOnce]
          class: standard
          size: 10G
        data:
          accessModes: [readWriteOnce]
          class: standard
          size: 25G
        uploads:
          accessModes: [readWriteMany]
          class: shared
          size: 50Gi
/apis/apps/v1/namespaces/sites/deployments/home:
  kind: Deployment
  apiVersion: apps/v1
  metadata:
    name: home
    namespace: sites
    uid: ec188f98-2faf-4d73-a393-7c1a274f017a
    resourceVersion: '290'
    generation: 1
    creationTimestamp: '2026-12-29T15:29:55Z'
    ownerReferences:
    - {apiVersion: release.trimtab.dev/v1, kind: Site, name: home, uid: 9dffb076-fd84-459d-9cbc-cf65bd7365ad, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: site
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            k:{"uid":"9dffb076-fd84-459d-9cbc-cf65bd7365ad"}: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:site: {}
            f:spec:
              f:containers:
                k:{"name":"web"}:
                  .: {}
                  f:image: {}
                  f:name: {}
  spec:
    replicas: 1
    selector:
      matchLabels: {site: home}
    template:
      metadata:
        labels: {site: home}
      spec:
        containers:
        - name: web
          image: example.invalid/httpd:2
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}
    revisionHistoryLimit: 10
    progressDeadlineSeconds: 600
  status: {}
/apis/apps/v1/namespaces/volume-overlay/deployments/web:
  kind: Deployment
  apiVersion: apps/v1
  metadata:
    name: web
    namespace: volume-overlay
    uid: b7a48630-e44a-4e26-8708-5e8e98f4a663
    resourceVersion: '275'
    generation: 2
    creationTimestamp: '2026-12-29T15:29:52Z'
    annotations: {trimtab.dev/volume-overlay: '{"volumes":{"certs":{"applied":{"name":"certs","secret":{"defaultMode":420,"secretName":"company-ca"}}},"settings":{"original":{"configMap":{"defaultMode":420,"items":[{"key":"main","path":"web.conf"}],"name":"web"},"name":"settings"},"applied":{"configMap":{"defaultMode":420,"items":[{"key":"main","path":"web.conf"},{"key":"tls","path":"tls.conf"}],"name":"web"},"name":"settings"}}},"mounts":{"app":{"/etc/ssl/company":{"applied":{"mountPath":"/etc/ssl/company","name":"certs","readOnly":true}}}}}'}
    managedFields:
    - manager: test
      operation: Update
      apiVersion: apps/v1
      time: '2026-12-29T15:29:52Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
                  f:volumeMounts:
                    .: {}
                    k:{"mountPath":"/etc/web"}:
                      .: {}
                      f:mountPath: {}
                      f:name: {}
              f:dnsPolicy: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
              f:volumes:
                .: {}
                k:{"name":"settings"}:
                  .: {}
                  f:configMap:
                    .: {}
                    f:defaultMode: {}
                    f:name: {}
                  f:name: {}
    - manager: volume-overlay-deployment
      operation: Update
      apiVersion: apps/v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:trimtab.dev/volume-overlay: {}
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  f:volumeMounts:
                    k:{"mountPath":"/etc/ssl/company"}:
                      .: {}
                      f:mountPath: {}
                      f:name: {}
                      f:readOnly: {}
              f:volumes:
                k:{"name":"certs"}:
                  .: {}
                  f:name: {}
                  f:secret:
                    .: {}
                    f:defaultMode: {}
                    f:secretName: {}
                k:{"name":"settings"}:
                  f:configMap:
                    f:items: {}
  spec:
    replicas: 0
    selector:
      matchLabels: {app: web}
    template:
      metadata:
        labels: {app: web}
      spec:
        volumes:
        - name: settings
          configMap:
            name: web
            items:
            - {key: main, path: web.conf}
            - {key: tls, path: tls.conf}
            defaultMode: 420
        - name: certs
          secret: {secretName: company-ca, defaultMode: 420}
        containers:
        - name: app
          image: example.invalid/web
          resources: {}
          volumeMounts:
          - {name: settings, mountPath: /etc/web}
          - {name: certs, readOnly: true, mountPath: /etc/ssl/company}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: Always
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}
    revisionHistoryLimit: 10
    progressDeadlineSeconds: 600
  status: {}
/apis/trimtab.dev/v1alpha1/namespaces/volume-overlay/volumeoverlays/company-ca:
  apiVersion: trimtab.dev/v1alpha1
  kind: VolumeOverlay
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 1
    managedFields:
    - apiVersion: trimtab.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:targetRef:
            .: {}
            f:kind: {}
            f:name: {}
          f:volumeMounts: {}
          f:volumes: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: trimtab.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: volume-overlay-deployment
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:55Z'
    name: company-ca
    namespace: volume-overlay
    resourceVersion: '279'
    uid: c6bd40d0-2b28-423f-b0fa-d6b09a5c53d3
  spec:
    targetRef: {kind: Deployment, name: web}
    volumeMounts:
    - strategy: Override
      volumeMount: {mountPath: /etc/ssl/company, name: certs, readOnly: true}
    volumes:
    - strategy: Override
      volume:
        name: certs
        secret: {secretName: company-ca}
    - strategy: MergeConfigMapItems
      volume:
        configMap:
          items:
          - {key: tls, path: tls.conf}
          name: web
        name: settings
  status:
    conditions:
    - {lastTransitionTime: '2026-12-29T15:29:55Z', message: applied to Deployment web, observedGeneration: 1, reason: Applied,
      status: 'True', type: Ready}
    observedGeneration: 1
/api/v1/namespaces/giantswarm/configmaps/checkout-chart-values:
  kind: ConfigMap
  apiVersion: v1
  metadata:
    name: checkout-chart-values
    namespace: giantswarm
    uid: d3e9f682-91d0-4f29-a384-2c1f91423d88
    resourceVersion: '295'
    creationTimestamp: '2026-12-29T15:29:55Z'
    labels: {giantswarm.io/managed-by: app-operator}
    annotations: {chart-operator.giantswarm.io/app-name: checkout, chart-operator.giantswarm.io/app-namespace: shop, giantswarm.io/notes: 'Do
        not edit: these values are generated from the App''s sources, and any change is undone.'}
    managedFields:
    - manager: app-chart
      operation: Update
      apiVersion: v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:values: {}
        f:metadata:
          f:annotations:
            .: {}
            f:chart-operator.giantswarm.io/app-name: {}
            f:chart-operator.giantswarm.io/app-namespace: {}
            f:giantswarm.io/notes: {}
          f:labels:
            .: {}
            f:giantswarm.io/managed-by: {}
  data: {values: "ingress:\n  class: nginx\n  enabled: false\nreplicas: 1\n"}
/api/v1/namespaces/giantswarm/configmaps/shop-defaults:
  kind: ConfigMap
  apiVersion: v1
  metadata:
    name: shop-defaults
    namespace: giantswarm
    uid: eb750bde-265e-4f45-8f60-adda417e7b0a
    resourceVersion: '259'
    creationTimestamp: '2026-12-29T15:29:54Z'
    managedFields:
    - manager: test
      operation: Update
      apiVersion: v1
      time: '2026-12-29T15:29:54Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:values: {}
  data: {values: 'replicas: 1

      ingress: {enabled: no, class: nginx}

      '}
/api/v1/namespaces/giantswarm/configmaps/storefront-chart-values:
  kind: ConfigMap
  apiVersion: v1
  metadata:
    name: storefront-chart-values
    namespace: giantswarm
    uid: 6eae48a5-7926-48af-9451-363172088ddf
    resourceVersion: '298'
    creationTimestamp: '2026-12-29T15:29:55Z'
    labels: {giantswarm.io/managed-by: app-operator}
    annotations: {chart-operator.giantswarm.io/app-name: storefront, chart-operator.giantswarm.io/app-namespace: shop, giantswarm.io/notes: 'Do
        not edit: these values are generated from the App''s sources, and any change is undone.'}
    managedFields:
    - manager: app-chart
      operation: Update
      apiVersion: v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:values: {}
        f:metadata:
          f:annotations:
            .: {}
            f:chart-operator.giantswarm.io/app-name: {}
            f:chart-operator.giantswarm.io/app-namespace: {}
            f:giantswarm.io/notes: {}
          f:labels:
            .: {}
            f:giantswarm.io/managed-by: {}
  data: {values: "ingress:\n  class: nginx\n  enabled: true\n  host: shop.example.com\nreplicas: 1\n"}
/api/v1/namespaces/shop/configmaps/storefront-values:
  kind: ConfigMap
  apiVersion: v1
  metadata:
    name: storefront-values
    namespace: shop
    uid: f1153471-f33e-4c98-9def-64c5cc338571
    resourceVersion: '261'
    creationTimestamp: '2026-12-29T15:29:54Z'
    managedFields:
    - manager: test
      operation: Update
      apiVersion: v1
      time: '2026-12-29T15:29:54Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:values: {}
  data: {values: 'ingress: {enabled: yes, host: shop.example.com}

      '}
/api/v1/namespaces/sites/configmaps/home:
  kind: ConfigMap
  apiVersion: v1
  metadata:
    name: home
    namespace: sites
    uid: 8c75a08e-2ee6-4f22-b696-293025c0c270
    resourceVersion: '281'
    creationTimestamp: '2026-12-29T15:29:55Z'
    ownerReferences:
    - {apiVersion: release.trimtab.dev/v1, kind: Site, name: home, uid: 9dffb076-fd84-459d-9cbc-cf65bd7365ad, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: site
      operation: Apply
      apiVersion: v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:index.html: {}
        f:metadata:
          f:ownerReferences:
            k:{"uid":"9dffb076-fd84-459d-9cbc-cf65bd7365ad"}: {}
  data: {index.html: Hello}
/api/v1/namespaces/sites/configmaps/home-kept:
  kind: ConfigMap
  apiVersion: v1
  metadata:
    name: home-kept
    namespace: sites
    uid: 5073f079-e264-4897-9b62-0c93c9aaf0b4
    resourceVersion: '285'
    creationTimestamp: '2026-12-29T15:29:55Z'
    managedFields:
    - manager: site
      operation: Apply
      apiVersion: v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:owner: {}
  data: {owner: none}
/api/v1/namespaces/sites/secrets/home:
  kind: Secret
  apiVersion: v1
  metadata:
    name: home
    namespace: sites
    uid: 59bfdbfb-ed11-404a-9c79-8210147e8b31
    resourceVersion: '286'
    creationTimestamp: '2026-12-29T15:29:55Z'
    ownerReferences:
    - {apiVersion: release.trimtab.dev/v1, kind: Site, name: home, uid: 9dffb076-fd84-459d-9cbc-cf65bd7365ad, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: site
      operation: Apply
      apiVersion: v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:greeting: {}
        f:metadata:
          f:ownerReferences:
            k:{"uid":"9dffb076-fd84-459d-9cbc-cf65bd7365ad"}: {}
  data: {greeting: aGVsbG8=}
  type: Opaque
/api/v1/namespaces/sites/services/home:
  kind: Service
  apiVersion: v1
  metadata:
    name: home
    namespace: sites
    uid: fdd7e8aa-5a20-4500-b8e9-dce25e4488a1
    resourceVersion: '287'
    creationTimestamp: '2026-12-29T15:29:55Z'
    ownerReferences:
    - {apiVersion: release.trimtab.dev/v1, kind: Site, name: home, uid: 9dffb076-fd84-459d-9cbc-cf65bd7365ad, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: site
      operation: Apply
      apiVersion: v1
      time: '2026-12-29T15:29:55Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            k:{"uid":"9dffb076-fd84-459d-9cbc-cf65bd7365ad"}: {}
        f:spec:
          f:clusterIP: {}
          f:ports:
            k:{"port":80,"protocol":"TCP"}:
              .: {}
              f:port: {}
          f:selector: {}
  spec:
    ports:
    - {protocol: TCP, port: 80, targetPort: 80}
    selector: {site: home}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
/apis/application.giantswarm.io/v1alpha1/namespaces/giantswarm/catalogs/shop:
  apiVersion: application.giantswarm.io/v1alpha1
  kind: Catalog
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 1
    managedFields:
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:config:
            .: {}
            f:configMap:
              .: {}
              f:name: {}
              f:namespace: {}
          f:description: {}
          f:logoURL: {}
          f:repositories: {}
          f:storage:
            .: {}
            f:URL: {}
            f:type: {}
          f:title: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    name: shop
    namespace: giantswarm
    resourceVersion: '258'
    uid: f535d5f6-dfc7-4f52-9459-b8e678c981c3
  spec:
    config:
      configMap: {name: shop-defaults, namespace: giantswarm}
    description: The shop's charts
    logoURL: ''
    repositories:
    - {URL: 'oci://registry.example.com/charts', type: oci}
    storage: {URL: 'oci://registry.example.com/charts', type: oci}
    title: Shop
/apis/application.giantswarm.io/v1alpha1/namespaces/giantswarm/charts/checkout:
  apiVersion: application.giantswarm.io/v1alpha1
  kind: Chart
  metadata:
    annotations: {app-operator.giantswarm.io/pause-reason: 'Waiting for dependencies: storefront', app-operator.giantswarm.io/pause-ts: '2026-12-29T15:29:55Z',
      chart-operator.giantswarm.io/app-name: checkout, chart-operator.giantswarm.io/app-namespace: shop, chart-operator.giantswarm.io/paused: 'true'}
    creationTimestamp: '2026-12-29T15:29:55Z'
    generation: 1
    labels: {chart-operator.giantswarm.io/version: 1.0.0, giantswarm.io/managed-by: app-operator}
    managedFields:
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:app-operator.giantswarm.io/pause-reason: {}
            f:app-operator.giantswarm.io/pause-ts: {}
            f:chart-operator.giantswarm.io/app-name: {}
            f:chart-operator.giantswarm.io/app-namespace: {}
            f:chart-operator.giantswarm.io/paused: {}
          f:labels:
            .: {}
            f:chart-operator.giantswarm.io/version: {}
            f:giantswarm.io/managed-by: {}
        f:spec:
          .: {}
          f:config:
            .: {}
            f:configMap:
              .: {}
              f:name: {}
              f:namespace: {}
              f:resourceVersion: {}
          f:name: {}
          f:namespace: {}
          f:tarballURL: {}
          f:version: {}
      manager: app-chart
      operation: Update
      time: '2026-12-29T15:29:55Z'
    name: checkout
    namespace: giantswarm
    resourceVersion: '296'
    uid: cdd886a2-6f3f-4442-ab91-f05e14f2b133
  spec:
    config:
      configMap: {name: checkout-chart-values, namespace: giantswarm, resourceVersion: '295'}
    name: checkout
    namespace: shop
    tarballURL: oci://registry.example.com/charts/checkout:1.0.3
    version: 1.0.3
/apis/application.giantswarm.io/v1alpha1/namespaces/giantswarm/charts/storefront:
  apiVersion: application.giantswarm.io/v1alpha1
  kind: Chart
  metadata:
    annotations: {chart-operator.giantswarm.io/app-name: storefront, chart-operator.giantswarm.io/app-namespace: shop}
    creationTimestamp: '2026-12-29T15:29:55Z'
    generation: 1
    labels: {chart-operator.giantswarm.io/version: 1.0.0, giantswarm.io/managed-by: app-operator}
    managedFields:
    - apiVersion: application.giantswarm.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:chart-operator.giantswarm.io/app-name: {}
            f:chart-operator.giantswarm.io/app-namespace: {}
          f:labels:
            .: {}
            f:chart-operator.giantswarm.io/version: {}
            f:giantswarm.io/managed-by: {}
        f:spec:
          .: {}
          f:config:
            .: {}
            f:configMap:
              .: {}
              f:name: {}
              f:namespace: {}
              f:resourceVersion: {}
          f:name: {}
          f:namespace: {}
          f:tarballURL: {}
          f:version: {}
      manager: app-chart
      operation: Update
      time: '2026-12-29T15:29:55Z'
    name: storefront
    namespace: giantswarm
    resourceVersion: '300'
    uid: 8c6f6a2c-d9f1-4179-9d7c-7952cb0850cc
  spec:
    config:
      configMap: {name: storefront-chart-values, namespace: giantswarm, resourceVersion: '298'}
    name: storefront
    namespace: shop
    tarballURL: oci://registry.example.com/charts/storefront:2.4.0
    version: 2.4.0
/apis/apps.kubeblocks.io/v1alpha1/componentresourceconstraints/postgres-limits:
  apiVersion: apps.kubeblocks.io/v1alpha1
  kind: ComponentResourceConstraint
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 1
    labels: {resourceconstraint.kubeblocks.io/provider: example}
    managedFields:
    - apiVersion: apps.kubeblocks.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:resourceconstraint.kubeblocks.io/provider: {}
        f:spec:
          .: {}
          f:rules: {}
          f:selector: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    name: postgres-limits
    resourceVersion: '254'
    uid: 9ea02cf0-3994-425e-b08e-ff086e69fc66
  spec:
    rules:
    - cpu: {max: 8, min: 500m, step: 500m}
      memory: {maxPerCPU: 4Gi, minPerCPU: 1Gi}
      name: general
    selector:
    - clusterDefRef: postgres
      components:
      - componentDefRef: server
        rules: [general]
/apis/halkyon.io/v1beta1/namespaces/required-capability/capabilities/pg-main:
  apiVersion: halkyon.io/v1beta1
  kind: Capability
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 2
    managedFields:
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:category: {}
          f:type: {}
          f:version: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:reason: {}
      manager: test
      operation: Update
      subresource: status
      time: '2026-12-29T15:29:54Z'
    - apiVersion: halkyon.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:parameters: {}
      manager: required-capability
      operation: Update
      time: '2026-12-29T15:29:55Z'
    name: pg-main
    namespace: required-capability
    resourceVersion: '278'
    uid: 12ce674c-bc35-47d8-80a8-7bc210470009
  spec:
    category: database
    parameters:
    - {name: halkyon.pool, value: '20'}
    type: postgres
    version: '15'
  status: {reason: Ready}
/apis/internal.admin.acorn.io/v1/clustervolumeclassinstances/standard:
  allowedAccessModes: [readWriteOnce]
  apiVersion: internal.admin.acorn.io/v1
  default: true
  kind: ClusterVolumeClassInstance
  metadata:
    creationTimestamp: '2026-12-29T15:29:54Z'
    generation: 1
    managedFields:
    - apiVersion: internal.admin.acorn.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:allowedAccessModes: {}
        f:default: {}
        f:size:
          .: {}
          f:default: {}
      manager: test
      operation: Update
      time: '2026-12-29T15:29:54Z'
    name: standard
    resourceVersion: '265'
    uid: 3bf5ca50-7d85-410d-9aae-e1e23e76b4c7
  size: {default: 10G}
/api/v1/persistentvolumes/blog-archive-0001:
  kind: PersistentVolume
  apiVersion: v1
  metadata:
    name: blog-archive-0001
    uid: cd687572-ebb3-43eb-8e25-375ce9f9506e
    resourceVersion: '266'
    creationTimestamp: '2026-12-29T15:29:54Z'
    labels: {acorn.io/app-namespace: blog, acorn.io/managed: 'true', acorn.io/public-name: archive, acorn.io/volume-class: shared}
    managedFields:
    - manager: test
      operation: Update
      apiVersion: v1
      time: '2026-12-29T15:29:54Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:acorn.io/app-namespace: {}
            f:acorn.io/managed: {}
            f:acorn.io/public-name: {}
            f:acorn.io/volume-class: {}
        f:spec:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:csi:
            .: {}
            f:driver: {}
            f:volumeHandle: {}
          f:persistentVolumeReclaimPolicy: {}
          f:volumeMode: {}
  spec:
    capacity: {storage: 50Gi}
    csi: {driver: storage.example.com, volumeHandle: blog-archive-0001}
    accessModes: [ReadWriteMany]
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status: {phase: Pending, lastPhaseTransitionTime: '2026-12-29T15:29:54Z'}
