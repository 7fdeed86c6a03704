{{- if include "replank.ownNATS" . }}
{{- $config := include "replank.natsConfig" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "replank.metadata" (list . "replank-nats") | nindent 2 }}
data:
  nats.conf: |
    {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "replank.metadata" (list . "replank-nats") | nindent 2 }}
spec:
  clusterIP: None
  # The servers must find each other before any is ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "replank.selector" "nats" | nindent 4 }}
  ports:
    - {name: client, port: 4222, appProtocol: tcp}
    - {name: route, port: 6222, appProtocol: tcp}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "replank.metadata" (list . "replank-nats") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "replank.metadata" (list . "replank-nats") | nindent 2 }}
spec:
  replicas: 3
  serviceName: replank-nats
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "replank.selector" "nats" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "replank.selector" "nats" | nindent 8 }}
        replank.dev/nats: "true"
        {{- with .Values.pods.labels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ merge (dict "checksum/config" (sha256sum $config)) .Values.pods.annotations | toJson }}
    spec:
      serviceAccountName: replank-nats
      terminationGracePeriodSeconds: 60
      {{- include "replank.pod" (list . "nats") | nindent 6 }}
      containers:
        - name: nats
          image: {{ quote .Values.nats.image }}
          command: [nats-server]
          args: [--config=/etc/nats/config/nats.conf]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # NATS parses a variable as configuration, so each password is put in quotes.
            {{- range list "ingest" "projector" "decider" "actuator" "replank" "mirror" "subscriber" "route" }}
            {{- include "replank.secretVariable" (list (upper .) . "password") | nindent 12 }}
            - {name: {{ upper . }}_PASSWORD, value: '"$({{ upper . }})"'}
            {{- end }}
            - name: ROUTES
              value: {{ include "replank.natsServers" (list . "nats://route:$(ROUTE)@" 6222) | splitList "," | toJson | squote }}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
          # A server is not ready, and so the PDB stays closed, until its streams have caught up.
          startupProbe:
            exec: {command: [wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 180
          readinessProbe:
            exec: {command: [wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]}
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]}
            timeoutSeconds: 5
            failureThreshold: 6
          # Hands over what it leads before it stops.
          lifecycle: {preStop: {exec: {command: [nats-server, --signal, ldm=1]}}}
          resources: {{ toJson .Values.nats.resources }}
          {{- include "replank.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/nats}
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            {{- if .Values.nats.tls.enabled }}
            - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: replank-nats}}
        {{- if .Values.nats.tls.enabled }}
        - {name: tls, secret: {secretName: {{ include "replank.tlsSecret" . | quote }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        {{- include "replank.volumeClaim" . | nindent 8 }}
{{- end }}
