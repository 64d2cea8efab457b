apiVersion: internal.admin.acorn.io/v1
kind: ClusterVolumeClassInstance
metadata:
  name: standard
default: true
size: {default: 10G}
allowedAccessModes: [readWriteOnce]
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: blog-archive-0001
  labels:
    acorn.io/managed: "true"
    acorn.io/app-namespace: blog
    acorn.io/public-name: archive
    acorn.io/volume-class: shared
spec:
  capacity: {storage: 50Gi}
  accessModes: [ReadWriteMany]
  csi: {driver: storage.example.com, volumeHandle: blog-archive-0001}
---
# `cache` takes all from the default class, `data` has its size from the binding, and `uploads` is bound to `archive`.
apiVersion: internal.acorn.io/v1
kind: AppInstance
metadata:
  name: journal
  namespace: blog
spec:
  volumes:
    - {target: data, size: "25"}
    - {target: uploads, volume: archive}
status:
  namespace: blog-journal
  appSpec:
    volumes:
      cache: {}
      data: {size: 5G}
      uploads: {}
