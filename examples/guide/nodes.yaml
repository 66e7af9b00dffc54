# The cluster of the guides: four nodes of 8 GPUs, in two racks.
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
    status:
      allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-4
      labels: {topology.gke.io/rack: rack-b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status:
      allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
