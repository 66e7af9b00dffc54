# Every place from which the label platoon.sched/user reaches a pod, for templates/user-policy.yaml.

# A resource's shape.
resources:
  "":
    pods: pod
    replicationcontrollers: workload
  apps: {daemonsets: workload, deployments: workload, replicasets: workload, statefulsets: workload}
  batch: {cronjobs: cronJob, jobs: workload}
  batch.volcano.sh: {cronjobs: volcanoCronJob, jobs: volcanoJob}
  disaggregatedset.x-k8s.io: {disaggregatedsets: disaggregatedSet}
  grove.io: {podcliques: clique, podcliquescalinggroups: object, podcliquesets: cliqueSet}
  jobset.x-k8s.io: {jobsets: jobSet}
  kubeflow.org:
    jaxjobs: kubeflowJob
    mpijobs: kubeflowJob
    paddlejobs: kubeflowJob
    pytorchjobs: kubeflowJob
    tfjobs: kubeflowJob
    xgboostjobs: kubeflowJob
  leaderworkerset.x-k8s.io: {leaderworkersets: leaderWorkerSet}
  ray.io: {rayclusters: rayCluster, raycronjobs: rayCronJob, rayjobs: rayJob, rayservices: rayService}
  scheduler.grove.io: {podgangs: object}
  scheduling.k8s.io: {compositepodgroups: object, podgroups: object, workloads: object}
  scheduling.run.ai: {podgroups: object}
  scheduling.sigs.k8s.io: {podgroups: object}
  scheduling.volcano.sh: {podgroups: object}
  scheduling.x-k8s.io: {podgroups: object}
  serving.kserve.io: {llminferenceservices: llmService}
  sparkoperator.k8s.io: {scheduledsparkapplications: sparkCronJob, sparkapplications: spark}
  trainer.kubeflow.org: {trainjobs: trainJob}

# These would label other people's pods, so they may name no user.
shared:
  "": {bindings: object, pods/binding: object}
  scheduling.k8s.io: {priorityclasses: object}
  serving.kserve.io: {llminferenceserviceconfigs: llmService}
  trainer.kubeflow.org: {clustertrainingruntimes: runtime, trainingruntimes: runtime}

# A shape maps paths to shapes. A path that ends in [] or {} means each item of a list or map.
# Two keys hold CEL instead, in which $ is the object, KEY the label's key, and OURS platoon's
# scheduler names: `user` is an optional name, and `lacks` says that pods for platoon would have no
# label. `is` names a shape that applies as well.
shapes:
  labels: {user: "$[?KEY]"}
  object: {metadata.labels: labels}
  pod:
    is: object
    lacks: $.?spec.?schedulerName.orValue('') in OURS && !$.?metadata.?labels[?KEY].hasValue()
  workload: {is: object, spec.template: pod}
  cronJob: {is: object, spec.jobTemplate: workload}

  jobSet: {is: object, "spec.replicatedJobs[]": replicatedJob}
  replicatedJob: {template: workload}
  runtime: {is: object, spec.template: jobSet}
  # It names no scheduler. Its runtime does, so the label is missed on the JobSet that they make.
  trainJob:
    is: object
    spec.labels: labels
    spec.podTemplateOverrides[]: object
    spec.runtimePatches[]: runtimePatch
  runtimePatch:
    trainingRuntimeSpec.template: object
    trainingRuntimeSpec.template.spec.replicatedJobs[]: jobPatch
  jobPatch: {template: object, template.spec.template: object}

  kubeflowJob:
    is: object
    spec.jaxReplicaSpecs{}: role
    spec.mpiReplicaSpecs{}: role
    spec.paddleReplicaSpecs{}: role
    spec.pytorchReplicaSpecs{}: role
    spec.tfReplicaSpecs{}: role
    spec.xgbReplicaSpecs{}: role
  role: {template: pod}

  leaderWorkerSet:
    is: object
    spec.leaderWorkerTemplate.leaderTemplate: pod
    spec.leaderWorkerTemplate.workerTemplate: pod
  disaggregatedSet: {is: object, "spec.roles[]": leaderWorkerSet}

  rayCluster: {is: object, spec: rayClusterSpec}
  rayService: {is: object, spec.rayClusterConfig: rayClusterSpec}
  rayJob: {is: object, spec: rayJobSpec}
  rayCronJob: {is: object, spec.jobTemplate: rayJobSpec}
  rayJobSpec: {rayClusterSpec: rayClusterSpec, submitterPodTemplate: pod}
  rayClusterSpec: {headGroupSpec: rayGroup, "workerGroupSpecs[]": rayGroup}
  rayGroup: {is: role, labels: labels}

  volcanoCronJob: {is: object, spec.jobTemplate: volcanoJob}
  volcanoJob:
    is: object
    spec.tasks[]: volcanoTask
    lacks: >-
      $.?spec.?tasks.orValue([]).exists(task, !task.?template.?metadata.?labels[?KEY].hasValue() &&
      [dyn(task.?template.?spec.?schedulerName.orValue('')), dyn($.spec.?schedulerName.orValue('')),
      dyn('volcano')].filter(name, name != '')[0] in OURS)
  volcanoTask: {template: object}

  cliqueSet: {is: object, "spec.template.cliques[]": cliqueTemplate}
  cliqueTemplate:
    labels: labels
    lacks: $.?spec.?podSpec.?schedulerName.orValue('') in OURS && !$.?labels[?KEY].hasValue()
  clique:
    is: object
    lacks: $.?spec.?podSpec.?schedulerName.orValue('') in OURS && !$.?metadata.?labels[?KEY].hasValue()

  llmService: {is: object, spec: llmPhase, spec.prefill: llmPhase}
  llmPhase:
    labels: labels
    lacks: >-
      ($.?template.?schedulerName.orValue('') in OURS || $.?worker.?schedulerName.orValue('') in OURS) &&
      !$.?labels[?KEY].hasValue()

  spark: {is: object, spec: sparkSpec}
  sparkCronJob: {is: object, spec.template: sparkSpec}
  sparkSpec:
    driver: sparkRole
    executor: sparkRole
    sparkConf: sparkConf
    lacks: >-
      ['driver', 'executor'].exists(role, !$[?role].?labels[?KEY].hasValue() &&
      [$.?batchScheduler, $[?role].?schedulerName, $[?role].?template.?spec.?schedulerName,
      $.?sparkConf[?'spark.kubernetes.scheduler.name'],
      $.?sparkConf[?('spark.kubernetes.' + role + '.scheduler.name')]].exists(name, name.orValue('') in OURS))
  sparkRole: {labels: labels, template: object}
  sparkConf: {is: sparkExecutorConf, user: "$[?('spark.kubernetes.driver.label.' + KEY)]"}
  sparkExecutorConf: {user: "$[?('spark.kubernetes.executor.label.' + KEY)]"}
