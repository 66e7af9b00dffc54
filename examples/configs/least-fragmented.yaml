# Places each pod where it least reduces what the cluster's own mix of pods can still use.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: BinPack
        args:
          scoringStrategy:
            type: LeastFragmented
