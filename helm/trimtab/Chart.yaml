apiVersion: v2
name: trimtab
description: A Kubernetes controller runtime for asyncio, with its bundled reconcilers or your own
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
