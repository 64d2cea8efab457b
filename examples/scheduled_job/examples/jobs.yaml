apiVersion: batch.example.com/v2
kind: ScheduledJob
metadata:
  name: report
spec:
  schedule: {minute: "30", hour: "6", dayOfWeek: MON-FRI}
  timeZone: Europe/Lisbon
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - {name: report, image: "busybox:1", command: [date]}
---
apiVersion: batch.example.com/v1
kind: ScheduledJob
metadata:
  name: tidy
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - {name: tidy, image: "busybox:1", command: [date]}
