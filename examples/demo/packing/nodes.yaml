# Sixteen nodes of 8 GPUs.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-01}
    status: &status
      capacity: &size {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
      allocatable: *size
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-02}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-03}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-04}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-05}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-06}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-07}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-08}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-09}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-10}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-11}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-12}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-13}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-14}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-15}, status: *status}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-16}, status: *status}
