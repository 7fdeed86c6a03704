{{- /* What the values schema cannot say. This renders nothing. */}}
{{- $nats := .Values.nats }}
{{- if and (eq .Values.profile "single") (or $nats.external.url $nats.tls.enabled) }}
{{- fail "profile single embeds NATS on loopback; unset nats.external.url and nats.tls.enabled, or use profile roles" }}
{{- end }}
{{- if and $nats.external.url .Values.credentials.create }}
{{- fail "your own NATS has its own users; set credentials.create=false and make the Secrets that docs/install.md lists" }}
{{- end }}
{{- if and (not $nats.external.url) (or $nats.external.credsFiles $nats.external.clientCertificate) }}
{{- fail "nats.external.credsFiles and clientCertificate need nats.external.url" }}
{{- end }}
{{- if and $nats.external.clientCertificate (not $nats.tls.enabled) }}
{{- fail "nats.external.clientCertificate needs nats.tls.enabled" }}
{{- end }}
{{- if and $nats.tls.enabled (not $nats.tls.secretName) (not .Values.credentials.create) }}
{{- fail "with credentials.create=false the chart makes no certificate; set nats.tls.secretName" }}
{{- end }}
{{- $need := add (include "replank.mebibytes" .Values.logSize) (mul 2 (include "replank.mebibytes" .Values.eventsSize)) }}
{{- if and (not $nats.external.url) (gt (mul 3 $need) (mul 2 (include "replank.mebibytes" .Values.storage.size))) }}
{{- fail (printf "logSize and twice eventsSize come to %dMi, more than two thirds of storage.size; raise that, since a full disk stops NATS" $need) }}
{{- end }}
