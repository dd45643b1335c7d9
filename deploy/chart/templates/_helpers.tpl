{{/* Leaves room for a suffix within a DNS label's 63 characters. */}}
{{- define "logitd.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-logitd") (contains "logitd" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "logitd.release" -}}
app.kubernetes.io/name: logitd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "logitd.replicas" -}}
{{ include "logitd.release" . }}
app.kubernetes.io/component: sampler
{{- end }}

{{- define "logitd.generator" -}}
{{ include "logitd.release" . }}
app.kubernetes.io/component: load
{{- end }}

{{/* Takes the context, a suffix for the name, and more labels. */}}
{{- define "logitd.metadata" -}}
{{- $ := index . 0 -}}
name: {{ include "logitd.name" $ }}{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "logitd.release" $ | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  {{- with index . 2 }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "logitd.target" -}}
{{ include "logitd.name" . }}-headless.{{ .Release.Namespace }}.svc:{{ .Values.port }}
{{- end }}

{{/* What the replicas' pods and the load test's have in common. */}}
{{- define "logitd.pod" -}}
automountServiceAccountToken: false
# Those of a Service named logitd would start with LOGITD_, like the program's own variables.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with .Values.runAsUser }}
  runAsUser: {{ int . }}
  runAsGroup: {{ int . }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick .Values "nodeSelector" "tolerations" }}
{{- with $value }}
{{ $key }}: {{ toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "logitd.container" -}}
{{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository -}}
image: {{ print $repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Which credentials the chart makes itself. */}}
{{- define "logitd.makes" -}}
{{- $certificate := not (or .Values.tls.secret .Values.allowCleartext) -}}
{{- $token := not (or .Values.tokenSecret .Values.tls.clientCaSecret .Values.allowUnauthenticated) -}}
{{ dict "certificate" $certificate "token" $token | toJson }}
{{- end }}

{{/* Takes the context, a suffix for the name, and the data. */}}
{{- define "logitd.generatedSecret" -}}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "logitd.metadata" (list (index . 0) (index . 1) dict) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data: {{ index . 2 | toJson }}
{{- end }}

{{/* Takes a Secret that was looked up. A hook would replace it, whoever made it. */}}
{{- define "logitd.checkOwnership" -}}
{{- if and . (not (dig "metadata" "annotations" "helm.sh/hook" "" .)) }}
{{- fail (print "the Secret " .metadata.name " was not made by this chart; rename it, or set tls.secret and tokenSecret") }}
{{- end }}
{{- end }}

{{- define "logitd.secret" -}}
{{- if . }}{{ dict "secret" (dict "secretName" .) | toJson }}{{ else }}{}{{ end -}}
{{- end }}

{{/* The kubelet leaves a deleted Secret's files in place, unless it is optional. A replica still
     does not start without them. */}}
{{- define "logitd.revocable" -}}
{{- if . }}{{ dict "secret" (dict "secretName" . "optional" true) | toJson }}{{ else }}{}{{ end -}}
{{- end }}

{{/* These take a map from names to volumes, and skip the empty ones. A whole folder is mounted,
     since Kubernetes never updates a subPath. */}}
{{- define "logitd.mounts" -}}
volumeMounts:
{{- range $name, $volume := . }}
{{- if $volume }}
  - {name: {{ $name }}, mountPath: /etc/logitd/{{ $name }}, readOnly: true}
{{- end }}
{{- end }}
{{- end }}

{{- define "logitd.volumes" -}}
volumes:
{{- range $name, $volume := . }}
{{- if $volume }}
  - {{ merge (dict "name" $name) $volume | toJson }}
{{- end }}
{{- end }}
{{- end }}
