# Behaves like kube-scheduler with its defaults, to compare with: pods are placed one by one and
# spread by cpu and memory, and nothing knows of gangs, racks, queues or reservations.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    plugins:
      multiPoint:
        enabled:
          - name: NodeResourcesBalancedAllocation
        disabled:
          - name: Gang
          - name: Queues
          - name: SpareGpus
          - name: Topology
    pluginConfig:
      - name: Gang
        args: {reserveAfterSeconds: 0}  # Lone pods would reserve nodes too.
      - name: NodeResourcesFit
        args:
          scoringStrategy: {type: LeastAllocated}
