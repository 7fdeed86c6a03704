# docs/install.md explains these. One release serves one cluster, so objects have fixed names.

image:
  # No image is published. Build deploy/Containerfile, push it, and name it here.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# roles: a Deployment for each role, on a NATS cluster. single: one pod with NATS embedded.
profile: roles
# Tells this cluster's log from others on one NATS. A new name starts a new log.
cluster: default
logSize: 8Gi
eventsSize: 256Mi
logLevel: info
logFormat: json

# Ask AWS for instance types, prices and images. Only ingest does.
aws: true
# A ConfigMap whose key catalog.json has instance types and prices, to use in place of AWS.
catalogConfigMap: ""
# The Prometheus that answers rollout gates.
prometheusURL: ""
webhook:
  # A Secret with the key url and, to sign the posts, secret.
  secretName: ""
  types: []
  pools: []

crd:
  # Install and upgrade the CRD. Uninstalling leaves it, and so the policies.
  install: true

credentials:
  # Make the NATS passwords once, and keep them. Turn this off where the chart is
  # rendered without a cluster, as by Argo CD, and make the Secrets yourself.
  create: true

roles:
  ingest:
    replicas: 2
    resources: {requests: {cpu: 100m, memory: 512Mi}}
    serviceAccountAnnotations: {}
    env: []
  projector:
    replicas: 2
    resources: {requests: {cpu: 100m, memory: 768Mi}}
    serviceAccountAnnotations: {}
    env: []
  decider:
    replicas: 2
    resources: {requests: {cpu: 250m, memory: 512Mi}}
    serviceAccountAnnotations: {}
    env: []
  actuator:
    replicas: 2
    resources: {requests: {cpu: 100m, memory: 512Mi}}
    serviceAccountAnnotations: {}
    env: []

single:
  resources: {requests: {cpu: 250m, memory: 1Gi}}
  serviceAccountAnnotations: {}
  env: []

# The volume of each NATS server, or of the single process.
storage:
  size: 20Gi
  className: ""

nats:
  # The probes need the wget of the alpine variant.
  image: nats:2.15.3-alpine
  resources: {requests: {cpu: 100m, memory: 512Mi}}
  tls:
    enabled: false
    # A Secret with ca.crt and, for the chart's own NATS, tls.crt and tls.key. If empty, the chart makes one.
    secretName: ""
  external:
    # Your own NATS, in place of the chart's; several URLs with commas.
    url: ""
    # Copies of a new log.
    replicas: 3
    # The Secrets hold a credentials file as user.creds, not user and password.
    credsFiles: false
    # Present tls.crt and tls.key of tls.secretName.
    clientCertificate: false
    # Mirror the public events into a subscribers' account.
    mirror: false

# For every pod of the chart.
pods:
  # hard: the replicas of a role, or of NATS, never share a node. soft: they may, as on a one-node test cluster.
  spread: hard
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  annotations: {}
  labels: {}

networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy's from, that may scrape /metrics. It has no authentication.
  metricsFrom: []
  # Peers, beside the roles, that may connect to NATS.
  subscribersFrom: []
  # If there are any rules here, the roles may reach only these, DNS and the chart's NATS.
  egress: []

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # The labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
