apiVersion: batch.example.com/v1
kind: ScheduledJob
metadata:
  name: smoke
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - {name: work, image: "IMAGE", command: [date]}
