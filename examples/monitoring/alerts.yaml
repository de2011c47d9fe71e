# Prometheus alert rules for a Runtime that is scraped as the job "runtimeos".
# Every replica reports the store's figures, so those rules take the maximum.
groups:
  - name: runtimeos
    rules:
      - alert: RuntimeDown
        expr: up{job="runtimeos"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} does not answer. Run runtimeos doctor there."}
      - alert: RuntimeNotReady
        expr: runtimeos_ready == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is not ready. Its /readyz says why."}
      - alert: RuntimeStoreRewound
        expr: max by (job) (runtimeos_store_rewound) == 1
        labels: {severity: page}
        annotations: {summary: "The store has lost records, and every call is halted. Find out why before runtimeos resume."}
      - alert: RuntimeLedgerForked
        expr: max by (job) (runtimeos_witnesses_forked) > 0
        labels: {severity: page}
        annotations: {summary: "A witness has seen another history than the ledger's. Run runtimeos doctor."}
      - alert: RuntimeWitnessFailing
        expr: max by (job) (runtimeos_witnesses_failing) > 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "A witness has not cosigned for an hour. Run runtimeos doctor."}
      - alert: RuntimeDiskNearlyFull
        expr: runtimeos_disk_free_bytes < 4 * runtimeos_disk_reserve_bytes
        for: 5m
        labels: {severity: page}
        annotations: {summary: "The store's disk on {{ $labels.instance }} is near its reserve. Free some space."}
      - alert: RuntimeUnknownOutcome
        expr: max by (job) (runtimeos_unknown_outcomes) > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Calls may or may not have run. See runtimeos inbox, then runtimeos settle."}
      - alert: RuntimeAskWaiting
        expr: max by (job) (runtimeos_oldest_ask_age_seconds) > 4 * 3600
        labels: {severity: ticket}
        annotations: {summary: "An Ask has waited for over four hours. See runtimeos inbox."}
      - alert: RuntimeHalted
        expr: max by (job) (runtimeos_halts) > 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "A halt has been in force for an hour. If it was forgotten, runtimeos resume ends it."}
      - alert: RuntimeToolHeld
        expr: max by (job) (runtimeos_tools_held) > 0
        labels: {severity: ticket}
        annotations: {summary: "An upstream changed a tool, which is held. See runtimeos tools."}
      - alert: RuntimePolicyBroken
        expr: runtimeos_policy_load_error == 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "The policy on {{ $labels.instance }} does not load, so a restart would fail. Run runtimeos check."}
      - alert: RuntimeUpstreamDown
        expr: runtimeos_upstream_up == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "The upstream {{ $labels.upstream }} is down. Run runtimeos doctor."}
      - alert: RuntimeUpstreamFailing
        expr: |
          sum by (job, upstream) (rate(runtimeos_executions_total{outcome!="succeeded"}[10m]))
            / sum by (job, upstream) (rate(runtimeos_executions_total[10m])) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Most calls to {{ $labels.upstream }} do not succeed."}
      - alert: RuntimeAgentCapped
        expr: sum by (job) (increase(runtimeos_refusals_total{code="too_many_requests"}[10m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "An agent keeps reaching its caps. The log names its token."}
      - alert: RuntimeSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(runtimeos_decision_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Decisions take over a second. Look at facts, and at the store's disk."}
      - alert: RuntimeCertificateExpiring
        expr: runtimeos_tls_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: ticket}
        annotations: {summary: "The certificate of {{ $labels.instance }} expires within a week. Renew it."}
