{{- if and (has "default-scheduler" .Values.schedulerNames) (not .Values.dryRun) (not (has "--allow-default-scheduler" .Values.extraArgs)) }}
{{- fail "schedulerNames: default-scheduler would race kube-scheduler. Remove it, or add --allow-default-scheduler to extraArgs" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "platoon.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "platoon.selector" . | nindent 6 }}
  strategy:
    # A replica that cannot start, as with a bad configuration, then replaces none that works.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- include "platoon.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "platoon.config" (dict "root" . "live" false) | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "platoon.name" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "platoon.selector" . | nindent 20 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: platoon
          image: {{ include "platoon.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/platoon]
          args:
            - run
            - --config=/etc/platoon/config.yaml
            - --listen=:10261
            - --secure-listen=:10262
            {{- if .Values.monitoring.tlsSecret }}
            - --tls-cert-file=/etc/platoon-tls/tls.crt
            - --tls-private-key-file=/etc/platoon-tls/tls.key
            {{- end }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson .Values.env }}
          ports:
            - {name: http, containerPort: 10261}
            - {name: https, containerPort: 10262}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole folder: the kubelet never updates a subPath.
            - {name: config, mountPath: /etc/platoon, readOnly: true}
            {{- if .Values.monitoring.tlsSecret }}
            - {name: tls, mountPath: /etc/platoon-tls, readOnly: true}
            {{- end }}
      volumes:
        {{- with .Values.monitoring.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        - name: config
          configMap:
            name: {{ include "platoon.name" . }}
