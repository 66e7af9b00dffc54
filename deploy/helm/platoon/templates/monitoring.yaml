{{- $name := include "platoon.name" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "platoon.metadata" . | nindent 2 }}
spec:
  # Each replica is scraped on its own, ready or not.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "platoon.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 10261, targetPort: http}
    - {name: https, port: 10262, targetPort: https}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-reader
rules:
  - {nonResourceURLs: [/metrics, /shadow], verbs: [get]}
{{- with .Values.monitoring.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-reader}
subjects: {{ toJson . }}
{{- end }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "platoon.metadata" $ | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "platoon.selector" $ | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .interval }}
      {{- with .tokenSecret }}
      authorization: {credentials: {name: {{ quote . }}, key: token}}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      tlsConfig:
        {{- with $.Values.monitoring.tlsSecret }}
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
        serverName: {{ $name }}.{{ $.Release.Namespace }}.svc
        {{- else }}
        insecureSkipVerify: true
        {{- end }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "platoon.metadata" $ | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* The operator names a job after its Service. */}}
  {{- $.Files.Get "files/alerts.yaml" | replace `job="platoon"` (printf `job="%s"` $name) | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson .labels }}
data:
  platoon.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
