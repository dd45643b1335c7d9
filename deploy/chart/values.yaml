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

tls:
  # A Secret with tls.crt and tls.key. Setting it turns TLS on.
  secret: ""
  # A Secret whose ca.crt signed the clients' certificates. Setting it makes TLS mutual.
  clientCaSecret: ""
# A Secret whose key `tokens` lists bearer tokens, one a line.
tokenSecret: ""

vocabularies:
  # Any volume, such as {persistentVolumeClaim: {claimName: models}}. It is mounted read-only.
  volume: {}
  # Each name's path in the volume, with its options, such as {llama3: "llama3,eos=128009"}.
  names: {}
catalogs:
  # Any volume that holds NAME.catalog files. It is mounted read-only.
  volume: {}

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
  # Those that may read /metrics. By default, every pod.
  scrapers:
    - namespaceSelector: {}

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
  # Under TLS, a Secret with the ca.crt of the service; under mutual TLS, also tls.crt and tls.key.
  tlsSecret: ""
  # Where tokens are required, a Secret whose key `token` holds one.
  tokenSecret: ""
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 2Gi}

podAnnotations: {}
podLabels: {}
# Null leaves the choice of user to the cluster, as OpenShift needs.
runAsUser: 65532
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Replicas are spread over these where they can be.
spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
