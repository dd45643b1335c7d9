# The rules know logitd by its series, so the scrape job may have any name.
groups:
  - name: logitd
    rules:
      - alert: LogitdNoReplicaReady
        expr: |
          group by (namespace, job) (last_over_time(logitd_ready[1d]))
            unless on (namespace, job) logitd_ready == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} is ready.
          description: Workers are stalled. Read the replicas' logs and events. After an uninstall, it lasts a day.
      - alert: LogitdReplicaDown
        expr: up == 0 and on (namespace, job, instance) last_over_time(logitd_ready[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is stopped, stuck or out of reach."
          description: Read that replica's last log. Check for a --memory above the container's limit.
      - alert: LogitdRestarting
        expr: resets(process_cpu_seconds_total[30m]) >= 3 and logitd_threads
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          description: Read that replica's last log. Check for a --memory above the container's limit.
      - alert: LogitdRefusingWork
        expr: |
          sum without (code) (rate(logitd_errors_total{code="exhausted"}[5m]))
            + sum without (status) (rate(logitd_calls_ended_total{status="resource_exhausted"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no room for new work."
          description: Add memory or replicas. If logitd_sequences only grows, a worker is not closing them.
      - alert: LogitdMemoryNearlyFull
        expr: logitd_memory_bytes{use="heap"} / ignoring (use) logitd_memory_admission_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon refuse new sequences."
          description: Add memory or replicas. If logitd_sequences only grows, a worker is not closing them.
      - alert: LogitdRowsWaiting
        expr: histogram_quantile(0.99, rate(logitd_queue_seconds_bucket{pool="sample"}[5m])) > 0.016
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Rows wait too long for a thread on {{ $labels.instance }}.
          description: Add processors or replicas.
      - alert: LogitdRowsFailing
        expr: |
          sum without (code) (rate(logitd_errors_total{code=~"bad_logits|nothing_allowed|bad_position"}[5m]))
            / sum without (transport) (rate(logitd_rows_total[5m])) > 0.001
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1 row in 1,000 fails on {{ $labels.instance }}.
          description: See which code it is in logitd_errors_total.
      - alert: LogitdSparseRowsResent
        expr: |
          rate(logitd_sparse_resends_total[5m])
            / ignoring (transport) rate(logitd_rows_total{transport="sparse"}[5m]) > 0.2
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Over a fifth of the sparse rows on {{ $labels.instance }} are sent again whole.
          description: Raise the workers' top_n.
      - alert: LogitdCallsUnauthenticated
        expr: rate(logitd_calls_ended_total{status="unauthenticated"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.instance }} bring no valid bearer token.
          description: The log names the peer whose credential is missing or revoked.
