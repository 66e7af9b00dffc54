# The tenants of the Philly trace as queues. A weight is the tenant's number of nodes in the
# simulation of S-Lab-System-Group/HeliosArtifact; the last four, with 18 jobs in all, have none there.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: Queues
        args:
          queues:
            - {name: "6214e9", weight: 64}
            - {name: "b436b2", weight: 64}
            - {name: "ee9e8c", weight: 64}
            - {name: "0e4a51", weight: 32}
            - {name: "6c71a0", weight: 32}
            - {name: "7f04ca", weight: 32}
            - {name: "11cb48", weight: 16}
            - {name: "2869ce", weight: 16}
            - {name: "e13805", weight: 16}
            - {name: "103959", weight: 8}
            - {name: "ed69ec", weight: 8}
            - {name: "23dbec", weight: 1}
            - {name: "51b7ef", weight: 1}
            - {name: "795a4c", weight: 1}
            - {name: "925e2b", weight: 1}
