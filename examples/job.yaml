# Four workers of 8 GPUs that start together or not at all.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # An eviction is not the job's fault, so it must not count against backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        platoon.sched/min-members: "4"
    spec:
      schedulerName: platoon
      restartPolicy: Never
      containers:
        - name: worker
          image: example.com/train
          resources:
            limits: {nvidia.com/gpu: 8}
