apiVersion: v2
name: $name
description: A Kubernetes operator, built on Trimtab
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
