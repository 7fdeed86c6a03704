{{/* docs/running.md explains the accounts and rights. The variables come from the pod's environment. */}}
{{- define "replank.natsConfig" -}}
{{- $own := print "replank." .Values.cluster }}
{{- $events := printf "CONSUMER.CREATE.REPLANK_%s_EVENTS" .Values.cluster }}
{{- $follow := list "$JS.API.STREAM.INFO.*" "$JS.API.STREAM.MSG.GET.*" "$JS.API.DIRECT.GET.>" "$JS.API.CONSUMER.CREATE.>" "$JS.API.CONSUMER.MSG.NEXT.>" "$JS.API.CONSUMER.DELETE.>" "$JS.FC.>" (print $own ".ingest.*") }}
{{- $read := print "\"" (join "\", \"" $follow) "\"" }}
{{- $role := print $read ", \"$JS.API.STREAM.CREATE.*\"" }}
{{- $tls := `cert_file: "/etc/nats/tls/tls.crt", key_file: "/etc/nats/tls/tls.key", ca_file: "/etc/nats/tls/ca.crt", timeout: 5` -}}
server_name: $POD_NAME
listen: "0.0.0.0:4222"
# Monitoring has no authentication, so it stays off the pod network.
http: "127.0.0.1:8222"
lame_duck_grace_period: "5s"
lame_duck_duration: "30s"
{{- if .Values.nats.tls.enabled }}
tls { {{ $tls }} }
{{- end }}

jetstream {
  store_dir: "/var/lib/nats"
  max_memory_store: 0
  max_file_store: {{ div (mul 9 (include "replank.mebibytes" .Values.storage.size)) 10 }}Mi
  sync_interval: always
}

cluster {
  name: replank
  listen: "0.0.0.0:6222"
  no_advertise: true
  authorization {user: route, password: $ROUTE_PASSWORD}
  routes: $ROUTES
  {{- if .Values.nats.tls.enabled }}
  tls { {{ $tls }} }
  {{- end }}
}

accounts {
  REPLANK {
    jetstream: enabled
    users: [
      {user: ingest, password: $INGEST_PASSWORD, permissions: {
        publish: [{{ $role }}, "{{ $own }}.log.fact.*"]
        subscribe: ["_INBOX.>", "{{ $own }}.ingest.*"]
        allow_responses: true
      }}
      {user: decider, password: $DECIDER_PASSWORD, permissions: {
        publish: [{{ $role }}, "{{ $own }}.log.ctl"]
        subscribe: ["_INBOX.>"]
      }}
      {user: actuator, password: $ACTUATOR_PASSWORD, permissions: {
        publish: [{{ $role }}, "{{ $own }}.log.result"]
        subscribe: ["_INBOX.>"]
      }}
      {user: projector, password: $PROJECTOR_PASSWORD, permissions: {
        publish: [
          {{ $role }}, "{{ $own }}.log.>", "{{ $own }}.events.>",
          "$JS.API.INFO", "$JS.API.STREAM.UPDATE.*", "$JS.API.STREAM.PURGE.*", "$JS.API.CONSUMER.INFO.>", "$JS.ACK.>", "$O.>"
        ]
        subscribe: ["_INBOX.>", "{{ $own }}.history"]
        allow_responses: true
      }}
      # The command line.
      {user: replank, password: $REPLANK_PASSWORD, permissions: {
        publish: [{{ $read }}, "{{ $own }}.history"]
        subscribe: ["_INBOX.>"]
      }}
    ]
    exports: [
      {service: "$JS.API.{{ $events }}", accounts: [SUBSCRIBERS]}
      {service: "$JS.FC.>", accounts: [SUBSCRIBERS]}
      {stream: "replank-mirror.deliver.>", accounts: [SUBSCRIBERS]}
    ]
  }
  SUBSCRIBERS {
    jetstream: enabled
    users: [
      {user: mirror, password: $MIRROR_PASSWORD, permissions: {
        publish: ["$JS.API.STREAM.INFO.*", "$JS.API.STREAM.CREATE.*", "$JS.API.STREAM.UPDATE.*"]
        subscribe: ["_INBOX.>"]
      }}
      {user: subscriber, password: $SUBSCRIBER_PASSWORD, permissions: {
        publish: [
          "$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*",
          "$JS.API.CONSUMER.>", "$JS.ACK.>"
        ]
        subscribe: ["_INBOX.>", "{{ $own }}.events.>"]
      }}
    ]
    imports: [
      {service: {account: REPLANK, subject: "$JS.API.{{ $events }}"}, to: "replank-mirror.api.{{ $events }}"}
      {service: {account: REPLANK, subject: "$JS.FC.>"}}
      {stream: {account: REPLANK, subject: "replank-mirror.deliver.>"}}
    ]
  }
}
{{- end }}
