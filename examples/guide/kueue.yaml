# Two of Kueue's pod groups. It has admitted the first, and still holds the second by its gate.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: admitted-0
      labels: {kueue.x-k8s.io/pod-group-name: admitted}
      annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
    spec:
      schedulerName: platoon
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: admitted-1
      labels: {kueue.x-k8s.io/pod-group-name: admitted}
      annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
    spec:
      schedulerName: platoon
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: held-0
      labels: {kueue.x-k8s.io/pod-group-name: held}
      annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
    spec:
      schedulerName: platoon
      schedulingGates: [{name: kueue.x-k8s.io/admission}]
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: held-1
      labels: {kueue.x-k8s.io/pod-group-name: held}
      annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
    spec:
      schedulerName: platoon
      schedulingGates: [{name: kueue.x-k8s.io/admission}]
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
