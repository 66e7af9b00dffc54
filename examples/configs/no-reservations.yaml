# platoon's defaults, except that no waiting job reserves nodes.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: Gang
        args: {reserveAfterSeconds: 0}
