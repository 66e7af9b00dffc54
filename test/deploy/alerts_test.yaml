# For `promtool test rules`.
rule_files: [../../deploy/helm/platoon/files/alerts.yaml]
tests:
  - name: nothing fires on a healthy pair, whatever kube-scheduler reports
    interval: 1m
    input_series:
      - {series: 'up{job="platoon", instance="a"}', values: 1x30}
      - {series: 'leader_election_master_status{job="platoon", instance="a"}', values: 1x30}
      - {series: 'leader_election_master_status{job="platoon", instance="b"}', values: 0x30}
      - {series: 'rest_client_requests_total{job="platoon", code="201"}', values: 0+10x30}
      - {series: 'rest_client_requests_total{job="platoon", code="409"}', values: 0+10x30}
      - {series: 'rest_client_requests_total{job="kube-scheduler", code="500"}', values: 0+99x30}
      - {series: 'platoon_cycle_duration_seconds_bucket{job="platoon", le="0.8"}', values: 0+9x30}
      - {series: 'platoon_cycle_duration_seconds_bucket{job="platoon", le="+Inf"}', values: 0+9x30}
      - {series: 'platoon_config_reloads_total{job="platoon", result="success"}', values: 0+1x30}
      - {series: 'platoon_broken_gangs{job="platoon"}', values: 0x24 1x5}
      - {series: 'platoon_pending_gangs{job="platoon", reason="Unschedulable"}', values: 9x30}
      - {series: 'platoon_queue_longest_wait_seconds{job="platoon", queue="q"}', values: 30000x30}
      - {series: 'platoon_queue_gpus{job="platoon", queue="q"}', values: 16x30}
      - {series: 'platoon_queue_share_gpus{job="platoon", queue="q"}', values: 16x30}
      - {series: 'platoon_evictions_total{job="platoon", cause="reclaim"}', values: 0+10x30}
      - {series: 'platoon_node_set_aside_total{job="platoon", node="n1"}', values: 1x30}
      - {series: 'platoon_conflicts_total{job="platoon"}', values: 0x25 1x4}
      - {series: 'platoon_unhealthy_nodes{job="platoon", state="excluded"}', values: 0x20 1x9}
      - {series: 'platoon_unhealthy_nodes{job="platoon", state="probation"}', values: 5x30}
      - {series: 'platoon_nodes_over_exclusion_limit{job="platoon"}', values: 0x28 1x1}
      - {series: 'platoon_stored_state_failing{job="platoon", topic="usage"}', values: 0x28 1x1}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: []}

  - name: each fires on its own trouble
    interval: 1m
    input_series:
      - {series: 'up{job="platoon", instance="a"}', values: 0x30}
      - {series: 'leader_election_master_status{job="platoon", instance="b"}', values: 0x30}
      - {series: 'leader_election_master_status{job="kube-scheduler"}', values: 1x30}
      - {series: 'rest_client_requests_total{job="platoon", code="201"}', values: 0+10x30}
      - {series: 'rest_client_requests_total{job="platoon", code="<error>"}', values: 0+2x30}
      - {series: 'platoon_cycle_duration_seconds_bucket{job="platoon", le="3.2"}', values: 0x30}
      - {series: 'platoon_cycle_duration_seconds_bucket{job="platoon", le="+Inf"}', values: 0+9x30}
      - {series: 'platoon_config_reloads_total{job="platoon", result="error"}', values: 0x9 1x20}
      - {series: 'platoon_broken_gangs{job="platoon"}', values: 1x30}
      - {series: 'platoon_pending_gangs{job="platoon", reason="Unsupported"}', values: 1x30}
      - {series: 'platoon_queue_longest_wait_seconds{job="platoon", queue="q"}', values: 30000x30}
      - {series: 'platoon_queue_gpus{job="platoon", queue="q"}', values: 8x30}
      - {series: 'platoon_queue_share_gpus{job="platoon", queue="q"}', values: 16x30}
      - {series: 'platoon_evictions_total{job="platoon", cause="reclaim"}', values: 0+50x30}
      - {series: 'platoon_node_set_aside_total{job="platoon", node="first"}', values: _x25 1x5}
      - {series: 'platoon_node_set_aside_total{job="platoon", node="again"}', values: 1x25 2x4}
      - {series: 'platoon_conflicts_total{job="platoon"}', values: 0+1x30}
      - {series: 'platoon_unhealthy_nodes{job="platoon", state="excluded"}', values: 2x30}
      - {series: 'platoon_nodes_over_exclusion_limit{job="platoon"}', values: 1x30}
      - {series: 'platoon_stored_state_failing{job="platoon", topic="usage"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PlatoonNoLeader"}', value: 1}
          - {labels: '{alertname="PlatoonReplicaDown"}', value: 1}
          - {labels: '{alertname="PlatoonWritesFailing"}', value: 1}
          - {labels: '{alertname="PlatoonSlowDecisions"}', value: 1}
          - {labels: '{alertname="PlatoonConfigRejected"}', value: 1}
          - {labels: '{alertname="PlatoonGangBroken"}', value: 1}
          - {labels: '{alertname="PlatoonJobsUnsupported"}', value: 1}
          - {labels: '{alertname="PlatoonQueueStarved"}', value: 1}
          - {labels: '{alertname="PlatoonManyEvictions"}', value: 1}
          - {labels: '{alertname="PlatoonNodesExcluded"}', value: 1}
          - {labels: '{alertname="PlatoonExclusionLimitReached"}', value: 1}
          - {labels: '{alertname="PlatoonStateNotStored"}', value: 1}
          - {labels: '{alertname="PlatoonNodeSetAside"}', value: 2}
          - {labels: '{alertname="PlatoonSchedulerConflicts"}', value: 1}
