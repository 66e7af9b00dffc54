# No image is published: push what `make image` writes, and name your copy here.
image:
  repository: localhost/platoon
  tag: ""  # Empty: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# These take effect without a restart.
queues: []
queueHalfLife: 7d
# reclaimPatienceSeconds: 3600
# idleBudgetPercent: 1.5
# maxEvictionNotice: 5m
# maxMovesPerDay: 3
evictions:
  enabled: true
  perMinute: 600

# One profile each, all with the same `plugins` and `pluginConfig`.
schedulerNames: [platoon]
plugins: {}
pluginConfig: []
# Leave it off while Volcano's scheduler runs.
writeVolcanoStatus: false
# Decide and log, with no right to write.
dryRun: false
leaderElection:
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s
clientConnection:
  qps: 2000
  burst: 4000
# Other top-level fields of the configuration, such as gpuResources.
extraConfig: {}
extraArgs: []
log:
  level: info
  format: text

replicas: 2
resources:
  requests: {cpu: 500m, memory: 512Mi}
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []
affinity: {}  # Empty: the replicas prefer different nodes.
podAnnotations: {}
env: []

podDisruptionBudget:
  enabled: true
flowSchema:
  enabled: true

# Ties the label platoon.sched/user to whoever creates a job.
userPolicy:
  enabled: false
  namespaceSelector: {}  # Empty: all namespaces.
  # Who may write any name, beside Kubernetes' own controllers: the accounts of your operators, as
  # system:serviceaccount:NAMESPACE:NAME.
  trustedUsers: []
  trustedGroups: []
  # Dropped from the start of user names, such as "oidc:".
  stripPrefix: ""
  # Label values by whole user name. They win over the derived ones.
  names: {}
  # Resources whose operator fills in platoon's scheduler name, such as mpijobs.kubeflow.org.
  alwaysRequiredOn: []

monitoring:
  # Who may read /metrics and /shadow, as the subjects of a ClusterRoleBinding. An account that
  # scrapes kube-scheduler may read /metrics already.
  readers: []
  # A Secret with tls.crt, tls.key and ca.crt for the Service's name, NAME.NAMESPACE.svc.
  # Empty: a self-signed certificate, which scrapes do not verify.
  tlsSecret: ""
  # The next two need the Prometheus operator.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # A Secret whose key `token` the scrapes show. Empty: the token of Prometheus' own account.
    tokenSecret: ""
  prometheusRule: {enabled: false, labels: {}}
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

agent:
  enabled: false
  # Empty: the release's. It must admit hostPath volumes, which `restricted` does not.
  namespace: ""
  image: ""  # Empty: the scheduler's.
  podResourcesDir: /var/lib/kubelet/pod-resources
  # To report the kubelet's NUMA policy. kubeadm's is /var/lib/kubelet/config.yaml.
  kubeletConfigFile: ""
  # The NVIDIA container runtime puts nvidia-smi into the container. Name its RuntimeClass
  # unless it is the nodes' default.
  runtimeClassName: ""
  # Without that runtime: a folder of the node with bin/nvidia-smi and lib64/. The agent then
  # runs privileged, since nothing else lets it open the devices.
  driverDir: ""
  admissionPolicy: true
  extraArgs: []
  env: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  priorityClassName: system-node-critical
  nodeSelector: {}  # Empty: all nodes. Name a label of your GPU nodes.
  tolerations:
    - operator: Exists
