apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    plugins:
      multiPoint:
        enabled: [{name: GpuPodLimit}]
    pluginConfig:
      - name: GpuPodLimit
        args: {pods: 3}
