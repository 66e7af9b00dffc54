# A job that may be moved, and checkpoints on notice. First:
#   kubectl create configmap train --from-file=train.sh
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        platoon.sched/movable: "true"
        platoon.sched/eviction-notice: 3m
    spec:
      schedulerName: platoon
      serviceAccountName: train
      restartPolicy: Never
      containers:
        - name: train
          image: example.com/train  # With kubectl.
          command: [sh, /script/train.sh]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          resources:
            limits: {nvidia.com/gpu: 4}
          volumeMounts:
            - {name: script, mountPath: /script}
            - {name: notice, mountPath: /notice}
            - {name: state, mountPath: /state}
      volumes:
        - {name: script, configMap: {name: train}}
        - {name: state, persistentVolumeClaim: {claimName: train}}
        - name: notice
          downwardAPI:
            items:
              - path: evict-at
                fieldRef: {fieldPath: "metadata.annotations['platoon.sched/evict-at']"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: train
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
# Only reporting checkpoints needs these three. The role lets the job change any pod of its namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: train
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: train
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: train
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: train}
subjects:
  - {kind: ServiceAccount, name: train}
