{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "platoon.agentName" . }}
  namespace: {{ include "platoon.agentNamespace" . | quote }}
  labels:
    {{- include "platoon.agentSelector" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "platoon.agentSelector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "platoon.agentSelector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "platoon.agentName" . }}
      priorityClassName: {{ $agent.priorityClassName | quote }}
      {{- with $agent.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson $agent.nodeSelector }}
      tolerations: {{ toJson $agent.tolerations }}
      containers:
        - name: agent
          image: {{ $agent.image | default (include "platoon.image" .) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/platoon-agent]
          args:
            - --node=$(NODE_NAME)
            - --pod-resources-socket=/run/pod-resources/kubelet.sock
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- if $agent.driverDir }}
            - --nvidia-smi=/opt/driver/bin/nvidia-smi
            {{- end }}
            {{- with $agent.kubeletConfigFile }}
            - --kubelet-config=/run/kubelet-config.yaml
            {{- end }}
            {{- range $agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- if $agent.driverDir }}
            - {name: LD_LIBRARY_PATH, value: /opt/driver/lib64}
            {{- else }}
            # All GPUs are shown to nvidia-smi, and none is taken from the jobs.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- end }}
            {{- range $agent.env }}
            - {{ toJson . }}
            {{- end }}
          resources: {{ toJson $agent.resources }}
          securityContext:
            # Only root may open the kubelet's socket.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if $agent.driverDir }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          volumeMounts:
            # The folder: a kubelet that restarts makes a new socket.
            - {name: pod-resources, mountPath: /run/pod-resources, readOnly: true}
            {{- if $agent.kubeletConfigFile }}
            - {name: kubelet-config, mountPath: /run/kubelet-config.yaml, readOnly: true}
            {{- end }}
            {{- if $agent.driverDir }}
            - {name: driver, mountPath: /opt/driver, readOnly: true}
            {{- end }}
      volumes:
        - name: pod-resources
          hostPath: {path: {{ quote $agent.podResourcesDir }}, type: Directory}
        {{- with $agent.kubeletConfigFile }}
        - name: kubelet-config
          hostPath: {path: {{ quote . }}, type: File}
        {{- end }}
        {{- with $agent.driverDir }}
        - name: driver
          hostPath: {path: {{ quote . }}, type: Directory}
        {{- end }}
{{- end }}
