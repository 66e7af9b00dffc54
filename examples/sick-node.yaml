# Two nodes, one of them with a GPU fault, and a gang that needs both.
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2}
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
  conditions: [{type: GpuMemWatch, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations: {platoon.sched/min-members: "2"}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      schedulerName: platoon
      restartPolicy: Never
      containers:
        - {name: train, image: train, resources: {limits: {nvidia.com/gpu: 8}}}
