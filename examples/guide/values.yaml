# Values for the chart: two teams that share 32 GPUs.
queues:
  - name: language
    namespaces: [language]
    guaranteed: {nvidia.com/gpu: 16}
  - name: vision
    namespaces: [vision]
    guaranteed: {nvidia.com/gpu: 16}
