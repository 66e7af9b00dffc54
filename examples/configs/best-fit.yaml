# Plain best fit, to compare with: the node with the least cpu and GPUs left over.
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
            type: BestFit
