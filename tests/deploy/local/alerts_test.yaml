# For `promtool test rules`. In each case the replica "sick" has the fault, and "well" comes close.
rule_files: [../../../deploy/chart/monitoring/alerts.yaml]
tests:
  - name: the last ready replica of a job goes
    interval: 1m
    input_series:
      - series: logitd_ready{job="sick", instance="a"}
        values: 1 1 stale
      - series: logitd_ready{job="well", instance="b"}
        values: 1 1 0 stale
      - series: logitd_ready{job="well", instance="c"}
        values: 1x200
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdNoReplicaReady", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (job, instance) (ALERTS{alertname="LogitdNoReplicaReady", alertstate="firing"})
        eval_time: 3h
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: a replica stops answering, as does another program
    interval: 1m
    input_series:
      - series: up{instance="sick"}
        values: 1 0x10
      - series: logitd_ready{instance="sick"}
        values: 1 stale
      - series: up{instance="well"}
        values: 1x6 0x4
      - series: logitd_ready{instance="well"}
        values: 1x6 stale
      - series: up{instance="other"}
        values: 0x10
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdReplicaDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: a replica restarts three times, as does another program
    interval: 1m
    input_series:
      - series: process_cpu_seconds_total{instance="sick"}
        values: 5 1 5 1 5 1
      - series: logitd_threads{instance="sick"}
        values: 2x5
      - series: process_cpu_seconds_total{instance="well"}
        values: 5 1 2 3 4 5
      - series: logitd_threads{instance="well"}
        values: 2x5
      - series: process_cpu_seconds_total{instance="other"}
        values: 5 1 5 1 5 1
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdRestarting", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: refusals go on
    interval: 1m
    input_series:
      - series: logitd_errors_total{instance="sick", code="exhausted"}
        values: 0+1x15
      - series: logitd_calls_ended_total{instance="sick", status="resource_exhausted"}
        values: 0x15
      - series: logitd_errors_total{instance="well", code="exhausted"}
        values: 0 100x14
      - series: logitd_calls_ended_total{instance="well", status="resource_exhausted"}
        values: 0x15
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdRefusingWork", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: the heap stays high
    interval: 1m
    input_series:
      - series: logitd_memory_bytes{instance="sick", use="heap"}
        values: 85x15
      - series: logitd_memory_admission_bytes{instance="sick"}
        values: 100x15
      - series: logitd_memory_bytes{instance="well", use="heap"}
        values: 75x15
      - series: logitd_memory_admission_bytes{instance="well"}
        values: 100x15
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdMemoryNearlyFull", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: rows queue
    interval: 1m
    input_series:
      - series: logitd_queue_seconds_bucket{instance="sick", pool="sample", le="0.001024"}
        values: 0+900x15
      - series: logitd_queue_seconds_bucket{instance="sick", pool="sample", le="0.016384"}
        values: 0+900x15
      - series: logitd_queue_seconds_bucket{instance="sick", pool="sample", le="+Inf"}
        values: 0+1000x15
      - series: logitd_queue_seconds_bucket{instance="well", pool="sample", le="0.001024"}
        values: 0+999x15
      - series: logitd_queue_seconds_bucket{instance="well", pool="sample", le="0.016384"}
        values: 0+999x15
      - series: logitd_queue_seconds_bucket{instance="well", pool="sample", le="+Inf"}
        values: 0+1000x15
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdRowsWaiting", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: a model gives NaN
    interval: 1m
    input_series:
      - series: logitd_errors_total{instance="sick", code="bad_logits"}
        values: 0+2x15
      - series: logitd_rows_total{instance="sick", transport="inline"}
        values: 0+1000x15
      - series: logitd_errors_total{instance="well", code="stale"}
        values: 0+500x15
      - series: logitd_errors_total{instance="well", code="bad_logits"}
        values: 0+0.5x15
      - series: logitd_rows_total{instance="well", transport="inline"}
        values: 0+1000x15
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdRowsFailing", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: sparse rows settle too little
    interval: 1m
    input_series:
      - series: logitd_sparse_resends_total{instance="sick"}
        values: 0+30x40
      - series: logitd_rows_total{instance="sick", transport="sparse"}
        values: 0+100x40
      - series: logitd_sparse_resends_total{instance="well"}
        values: 0+10x40
      - series: logitd_rows_total{instance="well", transport="sparse"}
        values: 0+100x40
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdSparseRowsResent", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]

  - name: a client keeps an old token
    interval: 1m
    input_series:
      - series: logitd_calls_ended_total{instance="sick", status="unauthenticated"}
        values: 0+1x15
      - series: logitd_calls_ended_total{instance="well", status="unauthenticated"}
        values: 0 5x14
    promql_expr_test:
      - expr: count by (job, instance) (ALERTS{alertname="LogitdCallsUnauthenticated", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="sick"}', value: 1}]
