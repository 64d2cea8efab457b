apiVersion: apps/v1
kind: Deployment
metadata:
  name: smoke
spec:
  replicas: 0
  selector:
    matchLabels: {app: smoke}
  template:
    metadata:
      labels: {app: smoke}
    spec:
      containers:
        - {name: app, image: never-pulled}
---
apiVersion: trimtab.dev/v1alpha1
kind: VolumeOverlay
metadata:
  name: smoke
spec:
  targetRef: {kind: Deployment, name: smoke}
  volumes:
    - volume:
        name: config
        configMap: {name: first}
