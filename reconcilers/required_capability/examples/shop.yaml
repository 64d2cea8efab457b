# shop is bound to the only database, and hands it a parameter. blog fails, since there is no queue.
apiVersion: halkyon.io/v1beta1
kind: Capability
metadata: {name: pg-main, namespace: required-capability}
spec: {category: database, type: postgres, version: "15"}
status: {reason: Ready}
---
apiVersion: halkyon.io/v1beta1
kind: Component
metadata: {name: shop, namespace: required-capability}
spec:
  capabilities:
    requires:
      - name: orders-db
        autoBindable: true
        spec:
          category: database
          type: postgres
          parameters:
            - {name: halkyon.pool, value: "20"}
---
apiVersion: halkyon.io/v1beta1
kind: Component
metadata: {name: blog, namespace: required-capability}
spec:
  capabilities:
    requires:
      - name: jobs
        autoBindable: true
        spec: {category: queue, type: rabbitmq}
