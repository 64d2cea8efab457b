# The overlay adds a volume and its mount, and merges an item into a volume that the Deployment has.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: volume-overlay}
spec:
  replicas: 0
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: example.invalid/web
          volumeMounts:
            - {name: settings, mountPath: /etc/web}
      volumes:
        - name: settings
          configMap:
            name: web
            items:
              - {key: main, path: web.conf}
---
apiVersion: trimtab.dev/v1alpha1
kind: VolumeOverlay
metadata: {name: company-ca, namespace: volume-overlay}
spec:
  targetRef: {kind: Deployment, name: web}
  volumes:
    - volume:
        name: certs
        secret: {secretName: company-ca}
    - strategy: MergeConfigMapItems
      volume:
        name: settings
        configMap:
          name: web
          items:
            - {key: tls, path: tls.conf}
  volumeMounts:
    - volumeMount: {name: certs, mountPath: /etc/ssl/company, readOnly: true}
