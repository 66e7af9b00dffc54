# Plain best fit, to compare with: the node whose cpu and GPUs end up fullest.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    plugins:
      multiPoint:
        disabled:
          - name: SpareGpus
    pluginConfig:
      - name: BinPack
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: cpu, weight: 1}
              - {name: nvidia.com/gpu, weight: 1}
