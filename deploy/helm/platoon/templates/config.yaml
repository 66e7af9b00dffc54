apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "platoon.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "platoon.config" (dict "root" . "live" true) | nindent 4 }}
