# The alerts on context, adherence and the proxy itself: promtool test rules deploy/alerts-health.test.yml
# One sample a minute: "_" is no sample, "stale" ends a series, "1x9" is ten samples of 1, "0+2x9" counts up by 2.
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: The first turn near an image limit, or with a conflict, alerts once for all replicas
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x40
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x40
      - series: process_start_time_seconds{job="rotgauge", instance="b"}
        values: 200x40
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="image-limit", severity="info"}
        values: _x10 1x30
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="instruction-conflict", severity="warning"}
        values: _x10 1x30
      - series: rotgauge_findings_total{job="rotgauge", instance="b", agent="desk", model="m", code="instruction-conflict", severity="warning"}
        values: _x10 1x30
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="history-compacted", severity="info"}
        values: 0+1x40
    promql_expr_test:
      - {expr: &firing 'count by (alertname, agent, instance) (ALERTS{alertstate="firing"})', eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeImageLimitNear", agent="desk"}', value: 1}
          - {labels: '{alertname="RotgaugeInstructionConflict", agent="desk"}', value: 1}
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {labels: '{alertname="RotgaugeImageLimitNear", agent="desk"}', value: 1}
          - {labels: '{alertname="RotgaugeInstructionConflict", agent="desk"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: Each kind of internal error has its own alert, which names the replica
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x40
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x40
      - series: process_start_time_seconds{job="rotgauge", instance="b"}
        values: 100x40
      - series: process_start_time_seconds{job="rotgauge", instance="c"}
        values: 100x40
      - series: process_start_time_seconds{job="rotgauge", instance="d"}
        values: 100x40
      - series: rotgauge_internal_errors_total{job="rotgauge", instance="a", stage="store"}
        values: _x10 1x30
      - series: rotgauge_internal_errors_total{job="rotgauge", instance="b", stage="archive"}
        values: _x10 1x30
      - series: rotgauge_internal_errors_total{job="rotgauge", instance="c", stage="shed"}
        values: _x10 1x30
      - series: rotgauge_internal_errors_total{job="rotgauge", instance="d", stage="parse"}
        values: _x10 1x30
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeStoreFailing", instance="a"}', value: 1}
          - {labels: '{alertname="RotgaugeStoreFailing", instance="b"}', value: 1}
          - {labels: '{alertname="RotgaugeAnalysisShed", instance="c"}', value: 1}
          - {labels: '{alertname="RotgaugeInternalErrors", instance="d"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: A store that still fails after a restart alerts again, at the same count
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x50
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 1900x20
      - series: rotgauge_internal_errors_total{job="rotgauge", instance="a", stage="store"}
        values: 1x50
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotgaugeStoreFailing", instance="a"}', value: 1}
      - {expr: *firing, eval_time: 46m}

  - name: Warnings of over-budget alert after 15 minutes, summed over replicas that have too few each
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x80
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0x10 1+1x70
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="b", agent="desk", model="m"}
        values: 0x10 1+1x70
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="over-budget", severity="warning"}
        values: 0x10 4x70
      - series: rotgauge_findings_total{job="rotgauge", instance="b", agent="desk", model="m", code="over-budget", severity="warning"}
        values: 0x10 4x70
    promql_expr_test:
      - {expr: *firing, eval_time: 25m}
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="RotgaugeOverBudget", agent="desk"}', value: 1}
      - {expr: *firing, eval_time: 45m}

  - name: Warnings of tool-output-share alert after 15 minutes, summed over replicas that have too few each
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x80
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0x10 1+1x70
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="b", agent="desk", model="m"}
        values: 0x10 1+1x70
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="tool-output-share", severity="warning"}
        values: 0x10 4x70
      - series: rotgauge_findings_total{job="rotgauge", instance="b", agent="desk", model="m", code="tool-output-share", severity="warning"}
        values: 0x10 4x70
    promql_expr_test:
      - {expr: *firing, eval_time: 25m}
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="RotgaugeToolOutputShare", agent="desk"}', value: 1}
      - {expr: *firing, eval_time: 45m}

  - name: Notices, under a tenth of all replicas' turns, and under five warnings are silent
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x60
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="coder", model="m"}
        values: 0+10x60
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="coder", model="m", code="tool-output-share", severity="info"}
        values: 0+10x60
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="coder", model="m", code="over-budget", severity="info"}
        values: 0+10x60
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0+9x60
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="b", agent="desk", model="m"}
        values: 0+91x60
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="over-budget", severity="warning"}
        values: 0+9x60
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="rare", model="m"}
        values: 0x10 4x50
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="rare", model="m", code="over-budget", severity="warning"}
        values: 0x10 4x50
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - {expr: *firing, eval_time: 60m}

  - name: Just over a tenth of the turns alerts
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x60
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0+100x60
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="desk", model="m", code="over-budget", severity="warning"}
        values: 0+11x60
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="RotgaugeOverBudget", agent="desk"}', value: 1}

  - name: Adherence that falls on two replicas, with too few verdicts each, alerts after 15 minutes
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x200
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="desk", model="m", verdict="kept"}
        values: 0+1x120 120x59 121+1x20
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="desk", model="m", verdict="broken"}
        values: 0x120 1+1x58 59x20
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="b", agent="desk", model="m", verdict="kept"}
        values: 0+1x120 120x59 121+1x20
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="b", agent="desk", model="m", verdict="broken"}
        values: 0x120 1+1x58 59x20
    promql_expr_test:
      - {expr: *firing, eval_time: 120m}
      - {expr: *firing, eval_time: 139m}
      - expr: *firing
        eval_time: 140m
        exp_samples:
          - {labels: '{alertname="RotgaugeAdherenceFalling", agent="desk"}', value: 1}

  - name: A fall of 16 points alerts; one of 14, steady failure, few verdicts and a new agent do not
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x170
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="desk", model="m", verdict="kept"}
        values: 0+100x120 12084+84x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="desk", model="m", verdict="broken"}
        values: _x120 0+16x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="slight", model="m", verdict="kept"}
        values: 0+100x120 12086+86x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="slight", model="m", verdict="broken"}
        values: _x120 0+14x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="slight", model="m", verdict="unchecked"}
        values: 0x120 500+500x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="steady", model="m", verdict="broken"}
        values: 0+10x170
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="few", model="m", verdict="kept"}
        values: 0+10x100 1000x70
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="few", model="m", verdict="broken"}
        values: _x120 0+1x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="new", model="m", verdict="kept"}
        values: _x115 0+10x10 100x45
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="new", model="m", verdict="broken"}
        values: _x125 0+10x45
    promql_expr_test:
      - {expr: *firing, eval_time: 120m}
      - expr: *firing
        eval_time: 170m
        exp_samples:
          - {labels: '{alertname="RotgaugeAdherenceFalling", agent="desk"}', value: 1}

  - name: A replica that takes over from another changes neither adherence nor truncations
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x200
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="desk", model="m", verdict="kept"}
        values: 0+9x150 stale
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="a", agent="desk", model="m", verdict="broken"}
        values: 0+1x150 stale
      - series: rotgauge_requests_total{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0+10x150 stale
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="desk", model="m", kind="reply", source="proxy"}
        values: 0+2x150 stale
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="b", agent="desk", model="m", verdict="kept"}
        values: _x150 0+9x50
      - series: rotgauge_rule_checks_total{job="rotgauge", instance="b", agent="desk", model="m", verdict="broken"}
        values: _x150 0+1x50
      - series: rotgauge_requests_total{job="rotgauge", instance="b", agent="desk", model="m"}
        values: _x150 0+10x50
      - series: rotgauge_truncations_total{job="rotgauge", instance="b", agent="desk", model="m", kind="reply", source="proxy"}
        values: _x150 0+2x50
    promql_expr_test:
      - {expr: *firing, eval_time: 155m}
      - {expr: *firing, eval_time: 170m}
      - {expr: *firing, eval_time: 200m}

  - name: A rise in truncations is summed over replicas that have too few each
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x200
      - series: rotgauge_requests_total{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0+10x200
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="desk", model="m", kind="reply", source="proxy"}
        values: 0x180 6x20
      - series: rotgauge_requests_total{job="rotgauge", instance="b", agent="desk", model="m"}
        values: 0+10x200
      - series: rotgauge_truncations_total{job="rotgauge", instance="b", agent="desk", model="m", kind="reply", source="proxy"}
        values: 0x180 6x20
    promql_expr_test:
      - {expr: *firing, eval_time: 190m}
      - expr: *firing
        eval_time: 191m
        exp_samples:
          - {labels: '{alertname="RotgaugeTruncationsRising", agent="desk"}', value: 1}

  - name: A lone proxy that is down alerts after two minutes
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x9 0x9 1x5
    promql_expr_test:
      - {expr: *firing, eval_time: 11m}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RotgaugeProxyDown"}', value: 1}
      - expr: *firing
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="RotgaugeProxyDown"}', value: 1}
      - {expr: *firing, eval_time: 20m}

  - name: So does one that left discovery, whatever other jobs are up
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x9 stale
      - series: up{job="node", instance="a"}
        values: 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 11m}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RotgaugeProxyDown"}', value: 1}

  - name: One replica of two is a warning after five minutes, and both are the proxy
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x19 0x10
      - series: up{job="rotgauge", instance="b"}
        values: 1x9 0x20
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RotgaugeReplicaDown", instance="b"}', value: 1}
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="RotgaugeProxyDown"}', value: 1}

  - name: A rolling update is silent
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x9 0 stale
      - series: up{job="rotgauge", instance="b"}
        values: _x8 0 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - {expr: *firing, eval_time: 12m}
      - {expr: *firing, eval_time: 20m}

  - name: One skimmed or unlinked turn, or one refused request, alerts; a partial turn does not
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x50
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x50
      - series: rotgauge_incomplete_turns_total{job="rotgauge", instance="a", reason="skimmed"}
        values: 0x9 1x40
      - series: rotgauge_incomplete_turns_total{job="rotgauge", instance="a", reason="unlinked"}
        values: 0x9 1x40
      - series: rotgauge_incomplete_turns_total{job="rotgauge", instance="a", reason="partial"}
        values: 0x9 1x40
      - series: rotgauge_refused_requests_total{job="rotgauge", instance="a"}
        values: 0x9 1x40
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeRequestsRefused", instance="a"}', value: 1}
          - {labels: '{alertname="RotgaugeTurnsSkimmed", instance="a"}', value: 1}
          - {labels: '{alertname="RotgaugeTurnsUnlinked", instance="a"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: Misses alert only if they are many (not b), and the cache is full (not c)
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x50
      - series: rotgauge_cache_lookups_total{job="rotgauge", instance="a", result="miss"}
        values: 0+30x50
      - series: rotgauge_cache_lookups_total{job="rotgauge", instance="a", result="hit"}
        values: 0+70x50
      - series: rotgauge_cache_bytes{job="rotgauge", instance="a"}
        values: 95x50
      - series: rotgauge_cache_capacity_bytes{job="rotgauge", instance="a"}
        values: 100x50
      - series: rotgauge_cache_lookups_total{job="rotgauge", instance="b", result="miss"}
        values: 0+20x50
      - series: rotgauge_cache_lookups_total{job="rotgauge", instance="b", result="hit"}
        values: 0+80x50
      - series: rotgauge_cache_bytes{job="rotgauge", instance="b"}
        values: 95x50
      - series: rotgauge_cache_capacity_bytes{job="rotgauge", instance="b"}
        values: 100x50
      - series: rotgauge_cache_lookups_total{job="rotgauge", instance="c", result="miss"}
        values: 0+30x50
      - series: rotgauge_cache_lookups_total{job="rotgauge", instance="c", result="hit"}
        values: 0+70x50
      - series: rotgauge_cache_bytes{job="rotgauge", instance="c"}
        values: 50x50
      - series: rotgauge_cache_capacity_bytes{job="rotgauge", instance="c"}
        values: 100x50
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotgaugeCacheTooSmall", instance="a"}', value: 1}

  - name: Partial turns alert above a tenth of a replica's turns
    interval: 1m
    input_series:
      - series: up{job="rotgauge", instance="a"}
        values: 1x50
      - series: rotgauge_incomplete_turns_total{job="rotgauge", instance="a", reason="partial"}
        values: 0+12x50
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="a", agent="desk", model="m"}
        values: 0+100x50
      - series: rotgauge_incomplete_turns_total{job="rotgauge", instance="b", reason="partial"}
        values: 0+8x50
      - series: rotgauge_context_tokens_count{job="rotgauge", instance="b", agent="desk", model="m"}
        values: 0+100x50
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotgaugeTurnsPartial", instance="a"}', value: 1}
