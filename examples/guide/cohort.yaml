# Values for the chart: two ClusterQueues of one cohort, as platoon's queues.
queues:
  - name: research                      # The cohort.
    limit: {nvidia.com/gpu: 32}         # The sum of its nominal quotas.
  - name: language
    parent: research
    namespaces: [language]
    guaranteed: {nvidia.com/gpu: 24}    # nominalQuota: 24
  - name: vision
    parent: research
    namespaces: [vision]
    guaranteed: {nvidia.com/gpu: 8}     # nominalQuota: 8
    limit: {nvidia.com/gpu: 16}         # borrowingLimit: 8
