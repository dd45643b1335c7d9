# One address, which leads each connection to some replica.
apiVersion: v1
kind: Service
metadata: {{ include "logitd.metadata" (list . "" dict) | nindent 2 }}
spec:
  selector: {{ include "logitd.replicas" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.port }}, targetPort: grpc, appProtocol: {{ if .Values.allowCleartext }}grpc{{ else }}tls{{ end }}}
---
# A name for the addresses of all ready replicas, among which clients choose.
apiVersion: v1
kind: Service
metadata: {{ include "logitd.metadata" (list . "-headless" dict) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{ include "logitd.replicas" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.port }}, targetPort: grpc}
    - {name: metrics, port: {{ .Values.metricsPort }}, targetPort: metrics}
