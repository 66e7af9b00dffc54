apiVersion: v2
name: platoon
description: A Kubernetes scheduler for GPU jobs
type: application
version: 0.2.0
appVersion: 0.2.0
# The first release with admission policies, and with the node's name in a pod's token.
kubeVersion: ">=1.30.0-0"
