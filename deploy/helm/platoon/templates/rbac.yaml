{{- $name := include "platoon.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "platoon.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources:
      [deviceclasses, devicetaintrules, resourceslices, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # Owners, which tell how large a gang is, and whose marks count for their pods.
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch]}
  - apiGroups: [disaggregatedset.x-k8s.io]
    resources: [disaggregatedsets]
    verbs: [get, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs, pytorchjobs, tfjobs, xgboostjobs, jaxjobs, paddlejobs]
    verbs: [get, list, watch]
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [get, list, watch]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch]}
  # Groups, queues and topologies, in every dialect.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups, compositepodgroups, workloads]
    verbs: [list, watch]
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups, elasticquotas], verbs: [list, watch]}
  - {apiGroups: [scheduling.sigs.k8s.io], resources: [podgroups], verbs: [list, watch]}
  - apiGroups: [scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - {apiGroups: [scheduler.grove.io], resources: [podgangs], verbs: [list, watch]}
  - {apiGroups: [kai.scheduler], resources: [topologies], verbs: [list, watch]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, watch]}
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
  # To ask who a client of the secure port is, and what it may read. These store nothing.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- if not .Values.dryRun }}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - apiGroups: [""]
    resources: [pods/status, persistentvolumes, persistentvolumeclaims]
    verbs: [patch]
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.run.ai]
    resources: [podgroups/status]
    verbs: [patch]
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups/status], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, get, patch, update]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/binding], verbs: [update, patch]}
  # To make a pod the owner of a claim.
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  {{- range .Values.pluginConfig }}
  {{- if and (eq .name "Provisioning") (dig "args" "className" "" .) }}
  # To request nodes for gangs, and to keep an autoscaler from removing those that are held.
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list, create, delete]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [list, create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  {{- end }}
  {{- end }}
  {{- if .Values.writeVolcanoStatus }}
  # Volcano's PodGroup has no status subresource.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [patch]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
# To read the authority of clients' certificates.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-authentication-reader
  namespace: kube-system
roleRef:
  {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- if not .Values.dryRun }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "platoon.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit a create by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - {{ $name }}-node-history
      - {{ $name }}-moves
      - {{ $name }}-view
      - {{ $name }}-usage
      {{- range until 14 }}
      - {{ printf "%s-usage-%02d" $name . }}
      {{- end }}
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "platoon.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
