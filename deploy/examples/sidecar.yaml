# logitd beside a model worker, which passes it rows through shared memory.
# `logitd load` stands in for the worker. Set both images, then `kubectl apply -f` this file.

# Only the pod can reach the socket. The port for probes and metrics has no credentials, so this
# closes it to all but the kubelet. Add rules for the worker's own ports, and for Prometheus.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: logitd-sidecar
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: logitd-sidecar}
  policyTypes: [Ingress]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: logitd-sidecar
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: logitd-sidecar}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        # The worker must be allowed to write to the sockets.
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: logitd
          image: logitd:0.1.0
          # This makes it a sidecar: it starts before the worker, and stops after it.
          restartPolicy: Always
          args: [serve, --listen=unix:/run/logitd/socket, --metrics=0.0.0.0:9464]
          startupProbe:
            httpGet: {path: /readyz, port: 9464}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /livez, port: 9464}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: 2, memory: 1Gi}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # The memory itself is handed over a socket in this folder, so /dev/shm plays no part.
          volumeMounts: &sockets
            - {name: sockets, mountPath: /run/logitd}
      containers:
        - name: worker
          image: logitd:0.1.0
          args:
            - load
            - --target=unix:/run/logitd/socket
            - --transport=shared
            - --duration=5
            - --report-format=json
          securityContext: *restricted
          volumeMounts: *sockets
      volumes:
        - name: sockets
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
