apiVersion: v1
kind: ConfigMap
metadata: {name: colours}
data: {value: blue}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: sky}
spec: {source: colours}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: orphan}
spec: {source: missing}
