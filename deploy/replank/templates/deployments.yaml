{{- $values := .Values }}
{{- $external := $values.nats.external }}
{{- $tls := $values.nats.tls.enabled }}
{{- range $component, $settings := include "replank.components" . | fromYaml }}
{{- $name := include "replank.name" $component }}
{{- $single := eq $component "single" }}
{{- $ingests := or $single (eq $component "ingest") }}
{{- $projects := or $single (eq $component "projector") }}
{{- $mirrors := and (eq $component "projector") (or (not $external.url) $external.mirror) }}
{{- $catalog := and $ingests $values.catalogConfigMap }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "replank.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if $single }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  replicas: {{ $settings.replicas }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "replank.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "replank.selector" $component | nindent 8 }}
        {{- if $single }}
        replank.dev/nats: "true"
        {{- end }}
        {{- with $values.pods.labels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson $values.pods.annotations }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "replank.pod" (list $ $component) | nindent 6 }}
      containers:
        - name: replank
          {{- $hint := "set image.repository and image.tag to an image that you built from deploy/Containerfile" }}
          image: "{{ required $hint $values.image.repository }}:{{ required $hint $values.image.tag }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - run
            - --cluster={{ $values.cluster }}
            - --log-size={{ $values.logSize }}
            - --log-level={{ $values.logLevel }}
            - --log-format={{ $values.logFormat }}
            - --listen=:9464
            {{- if $single }}
            - --nats-port=4222
            {{- else }}
            - --role={{ $component }}
            - --lease-namespace={{ $.Release.Namespace }}
            - --nats={{ $external.url | default (include "replank.natsServers" (list $ (ternary "tls://" "nats://" $tls) 4222)) }}
            - --nats-replicas={{ empty $external.url | ternary 3 $external.replicas }}
            {{- end }}
            {{- if $tls }}
            - --nats-ca=/etc/replank/tls/ca.crt
            {{- end }}
            {{- if $external.clientCertificate }}
            - --nats-cert=/etc/replank/tls/tls.crt
            - --nats-key=/etc/replank/tls/tls.key
            {{- end }}
            {{- if $external.credsFiles }}
            - --nats-creds=/etc/replank/nats/user.creds
            {{- if $mirrors }}
            - --nats-mirror-creds=/etc/replank/mirror/user.creds
            {{- end }}
            {{- end }}
            {{- if $catalog }}
            - --catalog=/etc/replank/catalog/catalog.json
            {{- else if $ingests }}
            - --aws={{ $values.aws }}
            {{- end }}
            {{- if and $ingests $values.prometheusURL }}
            - {{ print "--prometheus=" $values.prometheusURL | quote }}
            {{- end }}
            {{- if $projects }}
            - --data=/var/lib/replank/data
            - --events-size={{ $values.eventsSize }}
            {{- range $values.webhook.types }}
            - --webhook-type={{ . }}
            {{- end }}
            {{- range $values.webhook.pools }}
            - --webhook-pool={{ . }}
            {{- end }}
            {{- end }}
          env:
            {{- if $single }}
            {{- include "replank.secretVariable" (list "NATS_PASSWORD" "replank" "password") | nindent 12 }}
            {{- include "replank.secretVariable" (list "NATS_SUBSCRIBER_PASSWORD" "subscriber" "password") | nindent 12 }}
            {{- else if not $external.credsFiles }}
            {{- include "replank.secretVariable" (list "NATS_USER" $component "user") | nindent 12 }}
            {{- include "replank.secretVariable" (list "NATS_PASSWORD" $component "password") | nindent 12 }}
            {{- if $mirrors }}
            {{- include "replank.secretVariable" (list "NATS_MIRROR_USER" "mirror" "user") | nindent 12 }}
            {{- include "replank.secretVariable" (list "NATS_MIRROR_PASSWORD" "mirror" "password") | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- with and $projects $values.webhook.secretName }}
            - name: REPLANK_WEBHOOK_URL
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            - name: REPLANK_WEBHOOK_SECRET
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: secret, optional: true}}
            {{- end }}
            {{- with $settings.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports: [{name: metrics, containerPort: 9464}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          # Every role is unready while a new ingest lists the cluster. The threshold rides that out.
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 10, timeoutSeconds: 6, failureThreshold: 9}
          resources: {{ toJson $settings.resources }}
          {{- include "replank.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $projects }}
            - {name: data, mountPath: /var/lib/replank}
            {{- end }}
            {{- range $volume, $used := dict "tls" $tls "catalog" $catalog "nats" $external.credsFiles "mirror" (and $mirrors $external.credsFiles) }}
            {{- if $used }}
            - {name: {{ $volume }}, mountPath: /etc/replank/{{ $volume }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $single }}
        - {name: data, persistentVolumeClaim: {claimName: replank}}
        {{- else if $projects }}
        # The projection is a cache of the log.
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- if $tls }}
        - name: tls
          secret:
            secretName: {{ include "replank.tlsSecret" $ | quote }}
            {{- if not $external.clientCertificate }}
            items: [{key: ca.crt, path: ca.crt}]
            {{- end }}
        {{- end }}
        {{- if $catalog }}
        - {name: catalog, configMap: {name: {{ quote $catalog }}}}
        {{- end }}
        {{- if $external.credsFiles }}
        - {name: nats, secret: {secretName: {{ include "replank.secret" $component }}}}
        {{- if $mirrors }}
        - {name: mirror, secret: {secretName: {{ include "replank.secret" "mirror" }}}}
        {{- end }}
        {{- end }}
{{- end }}
