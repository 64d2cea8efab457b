apiVersion: example.com/v1
kind: Team
metadata:
  name: payments
spec:
  quota:
    requests.cpu: 8
    requests.memory: 16Gi
  members:
    - {name: lead@example.com, role: admin}
    - {name: developer@example.com}
