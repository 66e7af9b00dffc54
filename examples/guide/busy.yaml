# Noon on that cluster. One team has jobs on all four nodes, and another team's gang needs two.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pretrain-0
      namespace: language
      creationTimestamp: "2025-03-01T09:00:00Z"
      labels: {platoon.sched/user: bo, platoon.sched/group: pretrain}
      annotations: {platoon.sched/expected-runtime: 5h, platoon.sched/min-members: "2"}
    spec:
      schedulerName: platoon
      nodeName: gpu-1
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pretrain-1
      namespace: language
      creationTimestamp: "2025-03-01T09:00:00Z"
      labels: {platoon.sched/user: bo, platoon.sched/group: pretrain}
      annotations: {platoon.sched/expected-runtime: 5h, platoon.sched/min-members: "2"}
    spec:
      schedulerName: platoon
      nodeName: gpu-2
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: eval
      namespace: language
      creationTimestamp: "2025-03-01T11:30:00Z"
      labels: {platoon.sched/user: cy}
      annotations: {platoon.sched/expected-runtime: 6h}
    spec:
      schedulerName: platoon
      nodeName: gpu-3
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: notebook
      namespace: language
      creationTimestamp: "2025-03-01T11:00:00Z"
      labels: {platoon.sched/user: cy}
      annotations: {platoon.sched/expected-runtime: 8h}
    spec:
      schedulerName: platoon
      nodeName: gpu-4
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 4}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: tune-0
      namespace: vision
      creationTimestamp: "2025-03-01T12:00:00Z"
      labels: {platoon.sched/user: ann, platoon.sched/group: tune}
      annotations: {platoon.sched/expected-runtime: 4h, platoon.sched/min-members: "2"}
    spec:
      schedulerName: platoon
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: tune-1
      namespace: vision
      creationTimestamp: "2025-03-01T12:00:00Z"
      labels: {platoon.sched/user: ann, platoon.sched/group: tune}
      annotations: {platoon.sched/expected-runtime: 4h, platoon.sched/min-members: "2"}
    spec:
      schedulerName: platoon
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
