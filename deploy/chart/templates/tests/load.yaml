{{- $makes := include "logitd.makes" . | fromJson }}
{{- $generated := ternary (print (include "logitd.name" .) "-client") "" (or $makes.certificate $makes.token) }}
{{- $volumes := dict
  "client" (include "logitd.secret" $generated | fromJson)
  "tls" (include "logitd.secret" .Values.loadTest.tlsSecret | fromJson)
  "token" (include "logitd.secret" .Values.loadTest.tokenSecret | fromJson) -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "logitd.metadata" (list . "-load" dict) | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {{ include "logitd.generator" . | nindent 8 }}
    spec:
      {{- include "logitd.pod" . | nindent 6 }}
      restartPolicy: Never
      # A run that is stopped early still checks its answers and reports.
      terminationGracePeriodSeconds: 300
      containers:
        - name: load
          {{- include "logitd.container" . | nindent 10 }}
          args:
            - load
            - --target={{ include "logitd.target" . }}
            {{- if $makes.certificate }}
            - --tls-ca=/etc/logitd/client/ca.crt
            {{- else if $volumes.tls }}
            - --tls-ca=/etc/logitd/tls/ca.crt
            {{- end }}
            {{- if and $volumes.tls .Values.tls.clientCaSecret }}
            - --tls-certificate=/etc/logitd/tls/tls.crt
            - --tls-key=/etc/logitd/tls/tls.key
            {{- end }}
            {{- if $makes.token }}
            - --token-file=/etc/logitd/client/token
            {{- else if $volumes.token }}
            - --token-file=/etc/logitd/token/token
            {{- end }}
            {{- if .Values.allowCleartext }}
            - --allow-cleartext-token
            {{- end }}
            {{- range .Values.loadTest.args }}
            - {{ quote . }}
            {{- end }}
          resources: {{ toYaml .Values.loadTest.resources | nindent 12 }}
          {{- include "logitd.mounts" $volumes | nindent 10 }}
      {{- include "logitd.volumes" $volumes | nindent 6 }}
