apiVersion: batch/v1
kind: Job
metadata:
  name: train                            # --job-name=train
spec:
  completionMode: Indexed
  completions: 2                         # --nodes=2
  parallelism: 2
  podFailurePolicy:                      # --requeue
    rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  backoffLimit: 0                        # Any other failure ends the job.
  template:
    metadata:
      annotations: {platoon.sched/min-members: "2"}
    spec:
      schedulerName: platoon
      activeDeadlineSeconds: 14400       # --time=4:00:00
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train
          resources:
            limits: {nvidia.com/gpu: 8}  # --gpus-per-node=8
