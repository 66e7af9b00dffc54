# Eight GPUs are free, four on each node, and a pod that needs eight has waited for an hour.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-1}
    status: {allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}}
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-2}
    status: {allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: tune
      creationTimestamp: "2025-03-01T00:00:00Z"
      annotations:
        platoon.sched/movable: "true"
        platoon.sched/last-checkpoint: "2025-03-01T11:50:00Z"
    spec:
      schedulerName: platoon
      nodeName: gpu-1
      containers: [{name: main, image: tune, resources: {limits: {nvidia.com/gpu: 4}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: serve, creationTimestamp: "2025-03-01T12:00:00Z"}
    spec:
      schedulerName: platoon
      nodeName: gpu-2
      containers: [{name: main, image: serve, resources: {limits: {nvidia.com/gpu: 4}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: train, creationTimestamp: "2025-03-01T11:00:00Z"}
    spec:
      schedulerName: platoon
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
