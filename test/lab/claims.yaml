# Two nodes with two GPUs each. `old` has one of them, and the gang `train` wants all four.
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {pods: 110}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: gpu.nvidia.com
  nodeName: n1
  pool: {name: n1, resourceSliceCount: 1}
  devices: [{name: a}, {name: b}]
---
{apiVersion: v1, kind: Node, metadata: {name: n2}, status: {allocatable: {pods: 110}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n2}
spec:
  driver: gpu.nvidia.com
  nodeName: n2
  pool: {name: n2, resourceSliceCount: 1}
  devices: [{name: a}, {name: b}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: old, namespace: ml}
spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu}}]}}
status:
  reservedFor: [{resource: pods, name: old, uid: old}]
  allocation: {devices: {results: [{request: g, driver: gpu.nvidia.com, pool: n1, device: a}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: old, namespace: ml, uid: old}
spec: {nodeName: n1, containers: [{name: c}], resourceClaims: [{name: c, resourceClaimName: old}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two, namespace: ml}
spec: {spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu, count: 2}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  parallelism: 2
  template:
    metadata: {annotations: {platoon.sched/min-members: "2"}}
    spec: {containers: [{name: c}], resourceClaims: [{name: c, resourceClaimTemplateName: two}]}
