{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ include "logitd.metadata" (list . "" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "logitd.replicas" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: {{ .Values.port }}
      from:
        - podSelector:
            matchLabels: {{ include "logitd.generator" . | nindent 14 }}
        {{- range .Values.networkPolicy.clients }}
        - {{ toJson . }}
        {{- end }}
    {{- /* An empty `from` would admit everyone. */}}
    {{- with .Values.networkPolicy.scrapers }}
    - ports:
        - port: {{ $.Values.metricsPort }}
      from: {{ toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
