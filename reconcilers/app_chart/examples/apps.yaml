# An OCI repository has no index, so nothing is fetched.
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata: {name: shop, namespace: giantswarm}
spec:
  title: Shop
  description: The shop's charts
  logoURL: ""
  storage: {type: oci, URL: "oci://registry.example.com/charts"}
  repositories:
    - {type: oci, URL: "oci://registry.example.com/charts"}
  config:
    configMap: {name: shop-defaults, namespace: giantswarm}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-defaults, namespace: giantswarm}
data:
  values: |
    replicas: 1
    ingress: {enabled: no, class: nginx}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: storefront-values, namespace: shop}
data:
  values: |
    ingress: {enabled: yes, host: shop.example.com}
---
# Gets a Chart, and its values merged over the Catalog's.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: storefront, namespace: shop}
spec:
  catalog: shop
  name: storefront
  namespace: shop
  version: v2.4.0
  kubeConfig: {inCluster: true}
  userConfig:
    configMap: {name: storefront-values, namespace: shop}
---
# Its Chart is paused until chart-operator reports storefront as deployed.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: checkout
  namespace: shop
  annotations: {app-operator.giantswarm.io/depends-on: storefront}
spec:
  catalog: shop
  name: checkout
  namespace: shop
  version: 1.0.3
  kubeConfig: {inCluster: true}
---
# Ends in resource-not-found, until the Secret is created.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: billing, namespace: shop}
spec:
  catalog: shop
  name: billing
  namespace: shop
  version: 0.9.0
  kubeConfig: {inCluster: true}
  userConfig:
    secret: {name: billing-keys, namespace: shop}
