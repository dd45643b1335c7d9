image:
  # Where you pushed the image that deploy/image/Dockerfile builds. It has no default.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Unless autoscaling is on.
replicas: 3

# The CPU limit sets the number of threads, and the memory limit the budget (at least 256Mi).
resources:
  requests: {cpu: 2, memory: 2Gi}
  limits: {cpu: 2, memory: 2Gi}

port: 50051
# For /metrics and the probes, over plain HTTP.
metricsPort: 9464
# For a cluster whose pods have IPv6 addresses. IPv4 is then served too.
ipv6: false
logLevel: info
# How long a stopping replica serves on, while the cluster takes it out of its Services.
drainDelaySeconds: 5
# How long calls then have to finish.
gracePeriodSeconds: 10
# How long loading the vocabularies and catalogs may take.
startupSeconds: 120
# More flags for `logitd serve`.
extraArgs: []

# By default the chart makes a certificate and a bearer token, once. Workers mount the Secret
# RELEASE-client, which has `ca.crt` and `token`.
tls:
  # A Secret with tls.crt and tls.key. It takes the place of the generated certificate, and must
  # name the address that clients use.
  secret: ""
  # A Secret whose ca.crt signed the clients' certificates. It makes TLS mutual, and then no
  # token is generated.
  clientCaSecret: ""
# A Secret whose key `tokens` lists bearer tokens, one a line, in place of the generated one.
tokenSecret: ""
# Serves without TLS, as under a mesh that encrypts. Clients then need allow_cleartext_token.
allowCleartext: false
# Asks for no token or certificate, and serves whoever the network policy admits.
allowUnauthenticated: false

vocabularies:
  # Any volume, such as {persistentVolumeClaim: {claimName: models}}. It is mounted read-only.
  volume: {}
  # Each name's path in the volume, with its options, such as {llama3: "llama3,eos=128009"}.
  names: {}
catalogs:
  # Any volume that holds NAME.catalog files. It is mounted read-only.
  volume: {}

# It needs the cluster's metrics server.
autoscaling:
  enabled: false
  minReplicas: 3
  maxReplicas: 12
  # Of the CPU request.
  targetCpuPercent: 60

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  # Replicas may then connect to nothing, and only these peers to them.
  enabled: true
  # By default, the pods of the release's namespace.
  clients:
    - podSelector: {}
  # Those that may read /metrics. By default, the pods of that namespace and of `monitoring`.
  scrapers:
    - podSelector: {}
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # The labels by which your Prometheus or Grafana picks them up.
  labels: {}
  scrapeSeconds: 15

# The Job that `helm test` runs.
loadTest:
  # Flags for `logitd load`. The chart adds the target and the credentials.
  args: [--streams=6, --batch=16, --top-n=64, --mix=chat, --mix=json, --duration=30]
  # With tls.secret, a Secret with its ca.crt; under mutual TLS, with a tls.crt and tls.key.
  tlsSecret: ""
  # With tokenSecret, a Secret whose key `token` holds one.
  tokenSecret: ""
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 2Gi}

podAnnotations: {}
podLabels: {}
# Mounted volumes must be readable by it. Null leaves the choice to the cluster, as OpenShift needs.
runAsUser: 65532
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Replicas are spread over these where they can be.
spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
