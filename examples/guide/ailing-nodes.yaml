# The same nodes on a bad day: gpu-1 has a GPU fault, and gpu-3 is due for maintenance.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels: {topology.gke.io/rack: rack-a, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status:
      allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
      conditions: [{type: GpuMemWatch, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-2
      labels: {topology.gke.io/rack: rack-a, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status:
      allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-3
      labels: {topology.gke.io/rack: rack-b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
      annotations:
        platoon.sched/maintenance-start: "2025-03-01T14:00:00Z"
        platoon.sched/maintenance-end: "2025-03-01T16:00:00Z"
    status:
      allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-4
      labels: {topology.gke.io/rack: rack-b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status:
      allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
