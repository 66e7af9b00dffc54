# Behaves like kube-scheduler with its defaults, to compare with: pods are placed one by one and
# spread, and nothing knows of gangs, racks, queues or reservations.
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
          scoringStrategy:
            type: LeastAllocated
            resources:
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
              # kube-scheduler spreads by those two, and breaks ties at random. Most traces have
              # neither, and platoon breaks ties by name, which would pack. So GPUs stand in.
              - {name: nvidia.com/gpu, weight: 1}
