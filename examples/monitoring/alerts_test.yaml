# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: two replicas that share a store raise one alert, once it has lasted
    interval: 1m
    input_series:
      - {series: 'runtimeos_unknown_outcomes{job="runtimeos",instance="a"}', values: "0 1x30"}
      - {series: 'runtimeos_unknown_outcomes{job="runtimeos",instance="b"}', values: "0 1x30"}
    alert_rule_test:
      - {eval_time: 10m, alertname: RuntimeUnknownOutcome, exp_alerts: []}
      - eval_time: 20m
        alertname: RuntimeUnknownOutcome
        exp_alerts:
          - exp_labels: {job: runtimeos, severity: ticket}
            exp_annotations: {summary: "Calls may or may not have run. See runtimeos inbox, then runtimeos settle."}
  - name: only the upstream that mostly fails is named, and not one that is idle
    interval: 1m
    input_series:
      - {series: 'runtimeos_executions_total{job="runtimeos",upstream="shop",outcome="failed"}', values: "0+3x30"}
      - {series: 'runtimeos_executions_total{job="runtimeos",upstream="shop",outcome="succeeded"}', values: "0+1x30"}
      - {series: 'runtimeos_executions_total{job="runtimeos",upstream="mail",outcome="failed"}', values: "0+1x30"}
      - {series: 'runtimeos_executions_total{job="runtimeos",upstream="mail",outcome="succeeded"}', values: "0+9x30"}
      - {series: 'runtimeos_executions_total{job="runtimeos",upstream="idle",outcome="failed"}', values: "0x30"}
    alert_rule_test:
      - eval_time: 25m
        alertname: RuntimeUpstreamFailing
        exp_alerts:
          - exp_labels: {job: runtimeos, upstream: shop, severity: ticket}
            exp_annotations: {summary: "Most calls to shop do not succeed."}
