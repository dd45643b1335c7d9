{{- /* Makes the certificate and the token that the values do not bring. Each Secret is a hook that
       is rendered only while the cluster lacks something of it. So an upgrade changes neither, and
       a rollback cannot bring back a token that has been taken out. */}}
{{- $makes := include "logitd.makes" . | fromJson }}
{{- $name := include "logitd.name" . }}
{{- $serverSecret := lookup "v1" "Secret" .Release.Namespace (print $name "-server") }}
{{- $clientSecret := lookup "v1" "Secret" .Release.Namespace (print $name "-client") }}
{{- $server := $serverSecret.data | default dict }}
{{- $client := deepCopy ($clientSecret.data | default dict) }}

{{- if and $makes.certificate (not $server) }}
{{- $hosts := list "localhost" }}
{{- range $service := list $name (print $name "-headless") }}
{{- $inNamespace := print $service "." $.Release.Namespace }}
{{- $hosts = concat $hosts (list $service $inNamespace (print $inNamespace ".svc") (print $inNamespace ".svc.cluster.local")) }}
{{- end }}
{{- $authority := genCA (print $name "-ca") 3650 }}
{{- $signed := genSignedCert $name (list "127.0.0.1") $hosts 3650 $authority }}
{{- $server = dict "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) "ca.crt" (b64enc $authority.Cert) }}
{{ include "logitd.generatedSecret" (list . "-server" $server) }}
{{- end }}

{{- if $makes.certificate }}
{{- include "logitd.checkOwnership" $serverSecret }}
{{- $_ := set $client "ca.crt" (get $server "ca.crt") }}
{{- end }}
{{- if and $makes.token (not (hasKey $client "token")) }}
{{- $_ := set $client "token" (randAlphaNum 43 | b64enc) }}
{{- end }}
{{- if not (deepEqual $client ($clientSecret.data | default dict)) }}
{{- include "logitd.checkOwnership" $clientSecret }}
{{ include "logitd.generatedSecret" (list . "-client" $client) }}
{{- end }}
