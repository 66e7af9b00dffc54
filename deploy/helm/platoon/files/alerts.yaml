# A Prometheus rule file. Every selector names the job, since kube-scheduler shares some names.
groups:
  - name: platoon
    rules:
      - alert: PlatoonNoLeader
        expr: absent(leader_election_master_status{job="platoon"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of platoon leads, so nothing is scheduled.
      - alert: PlatoonReplicaDown
        expr: up{job="platoon"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: PlatoonWritesFailing
        # 404 and 409 are lost races, and 429 is a disruption budget's answer.
        expr: |
          sum(rate(rest_client_requests_total{job="platoon", code!~"2..|404|409|429"}[5m]))
            / sum(rate(rest_client_requests_total{job="platoon"}[5m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over a tenth of platoon's writes fail.
      - alert: PlatoonSlowDecisions
        expr: |
          histogram_quantile(0.9,
            sum by (le) (rate(platoon_cycle_duration_seconds_bucket{job="platoon"}[5m]))) > 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of platoon's cycles take more than 3 s.
      - alert: PlatoonConfigRejected
        expr: sum(increase(platoon_config_reloads_total{job="platoon", result="error"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: An edit of the configuration was refused. A replica cannot start with it.
      - alert: PlatoonGangBroken
        expr: max(platoon_broken_gangs{job="platoon"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Gangs hold GPUs while they are below their minimum.
      - alert: PlatoonJobsUnsupported
        expr: |
          max by (reason) (
            platoon_pending_gangs{job="platoon", reason=~"Unsupported|SchedulerError"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait as {{ $labels.reason }}, which free GPUs will not cure."
      - alert: PlatoonQueueStarved
        expr: |
          max by (queue) (platoon_queue_longest_wait_seconds{job="platoon"}) > 6 * 3600
            and max by (queue) (platoon_queue_gpus{job="platoon"})
              < max by (queue) (platoon_queue_share_gpus{job="platoon"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} is below its share, and a job has waited 6 hours."
      - alert: PlatoonManyEvictions
        expr: sum by (cause) (increase(platoon_evictions_total{job="platoon"}[15m])) > 500
        labels: {severity: warning}
        annotations:
          summary: "Over 500 pods were evicted for {{ $labels.cause }} in 15 minutes."
      - alert: PlatoonNodeSetAside
        # A node's series starts at 1, which increase() does not see.
        expr: |
          sum by (node) (
            increase(platoon_node_set_aside_total{job="platoon"}[15m]) > 0
              or (platoon_node_set_aside_total{job="platoon"}
                unless platoon_node_set_aside_total{job="platoon"} offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "The kubelet of {{ $labels.node }} keeps rejecting pods."
      - alert: PlatoonNodesExcluded
        expr: max(platoon_unhealthy_nodes{job="platoon", state="excluded"}) > 0
        for: 25m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} node(s) take no pods, for their health or for maintenance."
      - alert: PlatoonExclusionLimitReached
        expr: max(platoon_nodes_over_exclusion_limit{job="platoon"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Monitors call too many nodes unhealthy, so some of those still take pods.
      - alert: PlatoonStateNotStored
        expr: max by (topic) (platoon_stored_state_failing{job="platoon"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The ConfigMap for {{ $labels.topic }} cannot be read or written."
      - alert: PlatoonSchedulerConflicts
        expr: sum(increase(platoon_conflicts_total{job="platoon"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Another scheduler takes the room that platoon gives out.
