# A queue and a job as they are written for KAI.
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: research}
spec:
  resources:
    gpu: {quota: 16, limit: 24, overQuotaWeight: 1}
    cpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    memory: {quota: -1, limit: -1, overQuotaWeight: 1}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
  labels: {kai.scheduler/queue: research}
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: kai-scheduler
          containers: [{name: pytorch, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
