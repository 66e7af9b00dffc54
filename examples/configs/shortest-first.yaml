# One queue, in which short jobs pass long ones.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: Queues
        args:
          queues: [{name: default, order: ShortestFirst}]
