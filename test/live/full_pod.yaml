# A pod with every field that scheduling reads.
apiVersion: v1
kind: Pod
metadata:
  name: full
  labels: {app: train}
  annotations: {platoon.sched/required-link: nvlink}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: "1", controller: true}]
spec:
  schedulerName: other
  priorityClassName: system-cluster-critical
  terminationGracePeriodSeconds: 7
  activeDeadlineSeconds: 600
  schedulingGates: [{name: example.com/gate}]
  nodeSelector: {pool: a}
  tolerations: [{key: k, operator: Equal, value: v, effect: NoSchedule}]
  resources: {requests: {cpu: 5}}
  initContainers:
    - {name: side, image: side, restartPolicy: Always, resources: {requests: {memory: 1Gi}}}
    - {name: init, image: init, resources: {limits: {nvidia.com/gpu: 1}}}
  containers:
    - name: main
      image: train:1
      ports: [{containerPort: 80, hostPort: 81, hostIP: 10.0.0.1, protocol: UDP}]
      resources: {limits: {nvidia.com/gpu: 2, ephemeral-storage: 1G}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: size, operator: Gt, values: ["1"]}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [n9]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 3, preference: {matchExpressions: [{key: cache, operator: Exists}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - &term
          topologyKey: zone
          namespaces: [a]
          namespaceSelector: {matchLabels: {team: x}}
          labelSelector: {matchExpressions: [{key: role, operator: Exists}]}
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 4, podAffinityTerm: *term}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [*term]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, podAffinityTerm: *term}]
  topologySpreadConstraints:
    - maxSkew: 2
      minDomains: 3
      topologyKey: zone
      whenUnsatisfiable: DoNotSchedule
      nodeAffinityPolicy: Ignore
      nodeTaintsPolicy: Honor
      matchLabelKeys: [app]
      labelSelector: {}
  volumes:
    - {name: a, persistentVolumeClaim: {claimName: data}}
    - {name: b, iscsi: {iqn: "iqn.2001-04.com.example:disk", targetPortal: "10.0.0.2", lun: 0, readOnly: true}}
    - {name: c, rbd: {monitors: [m], image: i, pool: p, readOnly: true}}
    - {name: d, gcePersistentDisk: {pdName: disk, readOnly: true}}
    - {name: e, awsElasticBlockStore: {volumeID: vol-1}}
    - name: f
      ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
