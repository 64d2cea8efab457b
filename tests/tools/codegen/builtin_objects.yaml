# Objects that the server fills with defaults, nulls and empty structs.
apiVersion: v1
kind: Pod
metadata: {name: codegen}
spec:
  containers:
    - name: app
      image: nginx
      ports: [{containerPort: 80, name: http}]
      env: [{name: EMPTY}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
      resources: {limits: {cpu: 500m, memory: 1Gi}}
      readinessProbe: {httpGet: {port: http}}
      livenessProbe: {grpc: {port: 81}}
      volumeMounts: [{name: scratch, mountPath: /scratch}]
  volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: codegen}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: nginx}]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: codegen}
data: {spec: {$patch: replace, gone: null}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: codegen}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: nginx}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: codegen}
spec: {clusterIP: None, ports: [{port: 80}]}
---
apiVersion: v1
kind: Node
metadata: {name: codegen}
---
apiVersion: v1
kind: Secret
metadata: {name: codegen}
stringData: {password: hunter2, empty: ""}
---
apiVersion: v1
kind: Event
metadata: {name: codegen}
involvedObject: {namespace: default}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: codegen}
spec: {renewTime: "2024-01-01T00:00:00.000000Z"}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: codegen}
addressType: IPv4
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: codegen}
spec: {podSelector: {}, ingress: [{}, {from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: codegen}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: codegen}
spec: {minAvailable: 50%, selector: {}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: codegen}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: codegen}
