{{- with .Values.monitoring }}
{{- if .serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ include "logitd.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/instance
  selector:
    matchLabels: {{ include "logitd.release" $ | nindent 6 }}
  endpoints:
    # Only the headless Service has this port, so each replica is scraped once.
    - {port: metrics, interval: {{ .scrapeSeconds }}s}
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ include "logitd.metadata" (list $ "" .labels) | nindent 2 }}
spec: {{ $.Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ include "logitd.metadata" (list $ "-dashboard" (merge (deepCopy .labels) (dict "grafana_dashboard" "1"))) | nindent 2 }}
data:
  logitd.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
