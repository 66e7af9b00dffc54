# platoon without its knowledge of sick nodes and past faults.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    plugins:
      multiPoint:
        disabled: [{name: NodeHealth}]
