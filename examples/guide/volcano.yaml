# A queue and a job as they are written for Volcano.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec:
  deserved: {nvidia.com/gpu: 16}
  capability: {nvidia.com/gpu: 24}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  schedulerName: volcano
  queue: research
  minAvailable: 2
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
