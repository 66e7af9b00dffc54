# Two gangs of eight whole-node pods, interleaved as when two jobs are submitted at once.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: a-0
      labels: &a {job: a, platoon.sched/group: a}
      annotations: &gang {platoon.sched/min-members: "8"}
    spec: &spec
      schedulerName: platoon
      containers:
        - name: main
          image: trainer
          resources: {limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}}
  - {apiVersion: v1, kind: Pod, spec: *spec,
     metadata: {name: b-0, labels: &b {job: b, platoon.sched/group: b}, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-1, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-1, labels: *b, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-2, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-2, labels: *b, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-3, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-3, labels: *b, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-4, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-4, labels: *b, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-5, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-5, labels: *b, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-6, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-6, labels: *b, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: a-7, labels: *a, annotations: *gang}}
  - {apiVersion: v1, kind: Pod, spec: *spec, metadata: {name: b-7, labels: *b, annotations: *gang}}
