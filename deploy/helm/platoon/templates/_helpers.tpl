{{- define "platoon.name" -}}
{{- ternary .Release.Name (printf "%s-platoon" .Release.Name) (contains "platoon" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{- define "platoon.agentName" -}}{{ include "platoon.name" . }}-agent{{- end -}}

{{- define "platoon.agentNamespace" -}}{{ .Values.agent.namespace | default .Release.Namespace }}{{- end -}}

{{- define "platoon.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- define "platoon.selector" -}}
app.kubernetes.io/name: platoon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "platoon.agentSelector" -}}
app.kubernetes.io/name: platoon-agent
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The metadata of one of the scheduler's namespaced objects. */}}
{{- define "platoon.metadata" -}}
name: {{ include "platoon.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "platoon.selector" . | nindent 2 }}
{{- end -}}

{{/* The configuration file. Takes the root context and `live`: whether to include what reloads. */}}
{{- define "platoon.config" -}}
{{- $values := .root.Values -}}
{{- $config := deepCopy $values.extraConfig -}}
{{- $pluginConfig := $values.pluginConfig -}}
{{- if .live -}}
  {{- $_ := set $config "evictions" $values.evictions -}}
  {{- $args := pick $values "queues" "reclaimPatienceSeconds" "idleBudgetPercent" "maxEvictionNotice" "maxMovesPerDay" -}}
  {{- $_ = set $args "halfLife" $values.queueHalfLife -}}
  {{- $pluginConfig = append $pluginConfig (dict "name" "Queues" "args" $args) -}}
{{- end -}}
{{- $profiles := list -}}
{{- range $values.schedulerNames -}}
  {{- $profiles = append $profiles (dict "schedulerName" . "plugins" $values.plugins "pluginConfig" $pluginConfig) -}}
{{- end -}}
{{- $lease := dict "resourceNamespace" .root.Release.Namespace "resourceName" (include "platoon.name" .root) -}}
{{- $_ := set $config "profiles" $profiles -}}
{{- $_ = set $config "leaderElection" (merge $lease $values.leaderElection) -}}
{{- $_ = set $config "clientConnection" $values.clientConnection -}}
{{- $_ = set $config "writeVolcanoStatus" $values.writeVolcanoStatus -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
{{ toYaml $config }}
{{- end -}}
