# Twelve lone pods of one GPU.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: notebook-01}
    spec: &spec
      schedulerName: platoon
      containers:
        - name: main
          image: notebook
          resources: {limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "1"}}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-02}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-03}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-04}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-05}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-06}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-07}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-08}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-09}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-10}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-11}, spec: *spec}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook-12}, spec: *spec}
