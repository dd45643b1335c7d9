{{- if and .Values.allowCleartext (or .Values.tls.secret .Values.tls.clientCaSecret) }}
{{- fail "allowCleartext cannot go with tls.secret or tls.clientCaSecret" }}
{{- end }}
{{- if and .Values.allowUnauthenticated (or .Values.tokenSecret .Values.tls.clientCaSecret) }}
{{- fail "allowUnauthenticated cannot go with tokenSecret or tls.clientCaSecret" }}
{{- end }}
{{- if ne (empty .Values.vocabularies.names) (empty .Values.vocabularies.volume) }}
{{- fail "vocabularies.names and vocabularies.volume need each other" }}
{{- end }}
{{- $makes := include "logitd.makes" . | fromJson }}
{{- $name := include "logitd.name" . }}
{{- $tls := ternary (print $name "-server") .Values.tls.secret $makes.certificate }}
{{- $tokens := ternary (print $name "-client") .Values.tokenSecret $makes.token }}
{{- $volumes := dict
  "tls" (include "logitd.secret" $tls | fromJson)
  "clients" (include "logitd.revocable" .Values.tls.clientCaSecret | fromJson)
  "tokens" (include "logitd.revocable" $tokens | fromJson)
  "vocabularies" .Values.vocabularies.volume
  "catalogs" .Values.catalogs.volume }}
{{- $host := ternary "[::]" "0.0.0.0" .Values.ipv6 -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "logitd.metadata" (list . "" dict) | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # Time for a new replica to reach the clients' DNS before an old one leaves.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{ include "logitd.replicas" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "logitd.replicas" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "logitd.pod" . | nindent 6 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{ toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range .Values.spreadOver }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "logitd.replicas" $ | nindent 14 }}
        {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.drainDelaySeconds .Values.gracePeriodSeconds 5 }}
      containers:
        - name: logitd
          {{- include "logitd.container" . | nindent 10 }}
          args:
            - serve
            - --listen={{ $host }}:{{ .Values.port }}
            - --metrics={{ $host }}:{{ .Values.metricsPort }}
            - --log-format=json
            - --log-level={{ .Values.logLevel }}
            - --drain-delay={{ .Values.drainDelaySeconds }}
            - --grace-period={{ .Values.gracePeriodSeconds }}
            {{- if $volumes.tls }}
            - --tls-certificate=/etc/logitd/tls/tls.crt
            - --tls-key=/etc/logitd/tls/tls.key
            {{- end }}
            {{- if $volumes.clients }}
            - --tls-client-ca=/etc/logitd/clients/ca.crt
            {{- end }}
            {{- if $volumes.tokens }}
            - --token-file=/etc/logitd/tokens/{{ ternary "token" "tokens" $makes.token }}
            {{- end }}
            {{- if .Values.allowUnauthenticated }}
            - --allow-unauthenticated
            {{- end }}
            {{- range $name, $path := .Values.vocabularies.names }}
            - {{ printf "--vocabulary=%s=/etc/logitd/vocabularies/%s" $name $path | quote }}
            {{- end }}
            {{- if $volumes.catalogs }}
            - --catalogs=/etc/logitd/catalogs
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: {{ .Values.port }}}
            - {name: metrics, containerPort: {{ .Values.metricsPort }}}
          # Kubernetes' gRPC probes can show no certificate, so these use HTTP. The service takes
          # 3 seconds to report a stuck loop.
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: {{ .Values.startupSeconds }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources: {{ toYaml .Values.resources | nindent 12 }}
          {{- include "logitd.mounts" $volumes | nindent 10 }}
      {{- include "logitd.volumes" $volumes | nindent 6 }}
