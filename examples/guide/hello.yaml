apiVersion: batch/v1
kind: Job
metadata:
  name: hello
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  podFailurePolicy:
    rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  template:
    metadata:
      annotations:
        platoon.sched/min-members: "2"
        platoon.sched/expected-runtime: 10m
    spec:
      schedulerName: platoon
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox
          command: [sleep, "300"]
          resources:
            limits: {nvidia.com/gpu: 8}
