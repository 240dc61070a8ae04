# The alerts on truncations, rules and loops: promtool test rules deploy/alerts.test.yml
# One sample a minute: "_" is no sample, "stale" ends a series, "1x9" is ten samples of 1, "0+2x9" counts up by 2.
# No case has an `up` series, so each leaves out RotgaugeProxyDown.
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: The first event of a kind alerts at once on a series born at 1, and for 15 minutes
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x40
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: _x10 1x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="upstream", source="proxy"}
        values: _x10 1x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="overflow", source="agent"}
        values: _x10 1x30
    promql_expr_test:
      - {expr: &firing 'count by (alertname, agent, kind) (ALERTS{alertstate="firing", alertname!="RotgaugeProxyDown"})', eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
          - {labels: '{alertname="RotgaugeUpstreamTruncated", agent="slides"}', value: 1}
          - {labels: '{alertname="RotgaugeContextOverflow", agent="slides"}', value: 1}
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
          - {labels: '{alertname="RotgaugeUpstreamTruncated", agent="slides"}', value: 1}
          - {labels: '{alertname="RotgaugeContextOverflow", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 26m}
      - {expr: *firing, eval_time: 40m}

  - name: A dropped message or essential alerts from its first event, and a sound window never does
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x40
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="frozen", model="gpt-4o", kind="newest_message", source="proxy"}
        values: 0x9 1x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="frozen", model="gpt-4o", kind="essential", source="proxy"}
        values: 0x40
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="unpinned", model="gpt-4o", kind="essential", source="proxy"}
        values: _x10 1x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="sound", model="gpt-4o", kind="history", source="proxy"}
        values: 0+1x40
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestMessageDropped", agent="frozen"}', value: 1}
          - {labels: '{alertname="RotgaugeEssentialDropped", agent="unpinned"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: A series born at 0 alerts on its first event, and again on a later one
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x70
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 0x9 1x39 2x20
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 49m}
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 66m}

  - name: After a restart, an event alerts although the count is what it was
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 1900x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 1x29 stale _x9 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 39m}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 56m}

  - name: A restart and an event between two scrapes alert
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 1900x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 1x60
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 46m}

  - name: After a restart, a lower count alerts
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 1900x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 7x29 1x30
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 46m}

  - name: A restart alone is silent
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 1900x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 3x29 stale
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="upstream", source="proxy"}
        values: 3x29 0x30
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - {expr: *firing, eval_time: 30m}
      - {expr: *firing, eval_time: 40m}

  - name: With no start time, a count that comes back or falls alerts
    interval: 1m
    input_series:
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 1x29 stale _x9 1x20
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="upstream", source="proxy"}
        values: 5x39 2x20
    promql_expr_test:
      - {expr: *firing, eval_time: 39m}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
          - {labels: '{alertname="RotgaugeUpstreamTruncated", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 56m}

  - name: An alert outlives the proxy that raised it
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x10 stale
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: _x10 1 stale
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: Failed scrapes do not bring back an old event, and one that came meanwhile alerts
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 stale _x59 100x20
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 1x29 stale _x59 2x20
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="upstream", source="proxy"}
        values: 1x29 stale _x59 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 89m}
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 106m}

  - name: Nor does a Prometheus that was down, and so holds no samples
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x29 _x120 100x20
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 1x29 _x120 2x20
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="upstream", source="proxy"}
        values: 1x29 _x120 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 149m}
      - expr: *firing
        eval_time: 150m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 166m}

  - name: A new Prometheus tells once of the losses that it finds, and not of the other kinds
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 4x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: 9000+10x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="reply", source="proxy"}
        values: 500+1x30
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 9000+10x30
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 16m}
      - {expr: *firing, eval_time: 30m}

  - name: One replica's first event alerts beside another's old ones
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x60
      - series: process_start_time_seconds{job="rotgauge", instance="b"}
        values: 200x60
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: 5x60
      - series: rotgauge_truncations_total{job="rotgauge", instance="b", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: _x30 1x30
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 46m}

  - name: A rise over the baseline alerts after ten minutes, and ends with it
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="tool_output", source="proxy"}
        values: 0+1x180 187+7x29 391+1x120
    promql_expr_test:
      - {expr: *firing, eval_time: 180m}
      - {expr: *firing, eval_time: 200m}
      - expr: *firing
        eval_time: 201m
        exp_samples:
          - {labels: '{alertname="RotgaugeTruncationsRising", agent="slides", kind="tool_output"}', value: 1}
      - {expr: *firing, eval_time: 240m}

  - name: A kind that an agent never had alerts when it becomes common
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="reply", source="proxy"}
        values: _x180 1+2x60
    promql_expr_test:
      - {expr: *firing, eval_time: 180m}
      - expr: *firing
        eval_time: 200m
        exp_samples:
          - {labels: '{alertname="RotgaugeTruncationsRising", agent="slides", kind="reply"}', value: 1}

  - name: A window that begins to drop more than comes in alerts
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: 0+10x180 1880+80x60
    promql_expr_test:
      - {expr: *firing, eval_time: 180m}
      - expr: *firing
        eval_time: 210m
        exp_samples:
          - {labels: '{alertname="RotgaugeTruncationsRising", agent="slides", kind="old_image"}', value: 1}

  - name: An agent that only reports its cuts is compared by the half hour
    interval: 1m
    input_series:
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="unknown", kind="history", source="agent"}
        values: 0+1x180 190+10x60
    promql_expr_test:
      - {expr: *firing, eval_time: 180m}
      - expr: *firing
        eval_time: 205m
        exp_samples:
          - {labels: '{alertname="RotgaugeTruncationsRising", agent="slides", kind="history"}', value: 1}

  - name: A new agent that keeps its newest images never alerts
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: _x30 1+10x300
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: _x35 3+30x295
    promql_expr_test: &never
      - {expr: 'count_over_time(ALERTS{alertname!="RotgaugeProxyDown"}[6h])', eval_time: 330m}

  - name: Nor does one that reaches its window after hours, with three images a turn
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: _x150 3+30x180
    promql_expr_test: *never

  - name: Nor one whose conversations grow long, so that every turn drops an image
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: 0+0.1x180 28+10x149
    promql_expr_test: *never

  - name: Nor one that drops its old images in batches
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+1x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: 0x19 20x19 40x19 60x19 80x19 100x19 120x19 140x19 160x19 180x19 200x19 220x19 240x19 260x19 280x19 300x19 320x19
    promql_expr_test: *never

  - name: Fifty times the traffic is no rise
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+2x180 460+100x149
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="old_image", source="proxy"}
        values: 0+4x180 920+200x149
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="tool_output", source="proxy"}
        values: 0+0.2x180 46+10x149
    promql_expr_test: *never

  - name: Nor is work after idle hours
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+1x5 5x199 105+100x124
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="tool_output", source="proxy"}
        values: 0+1x5 5x199 105+100x124
    promql_expr_test: *never

  - name: A new agent has no baseline to rise over
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="tool_output", source="proxy"}
        values: _x20 1+5x310
    promql_expr_test: *never

  - name: A few clean requests are too thin a baseline for a quick verdict
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+1x3 3x276 13+10x49
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="reply", source="proxy"}
        values: _x280 1+1x49
    promql_expr_test: *never

  - name: Under three times the baseline is silent
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="tool_output", source="proxy"}
        values: 0+1x180 182.9+2.9x149
    promql_expr_test: *never

  - name: Under ten events in half an hour is silent
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x330
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="reply", source="proxy"}
        values: _x180 1+0.3x150
    promql_expr_test: *never

  - name: The very first newest image that an agent reports alerts, with no request through the proxy
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x30
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="unknown", kind="newest_image", source="agent"}
        values: _x10 1x20
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeNewestImageDropped", agent="slides"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: An agent's very first report counts towards a rise
    interval: 1m
    input_series:
      - series: rotgauge_requests_total{agent="slides", model="gpt-4o", status="200"}
        values: 0+10x240
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="unknown", kind="history", source="agent"}
        values: _x180 40x60
    promql_expr_test:
      - {expr: *firing, eval_time: 189m}
      - expr: *firing
        eval_time: 190m
        exp_samples:
          - {labels: '{alertname="RotgaugeTruncationsRising", agent="slides", kind="history"}', value: 1}
      - {expr: *firing, eval_time: 215m}

  - name: What an alert says
    interval: 1m
    input_series:
      - series: rotgauge_truncations_total{job="rotgauge", instance="a", agent="slides", model="gpt-4o", kind="newest_image", source="proxy"}
        values: _x5 2x5
    alert_rule_test:
      - eval_time: 5m
        alertname: RotgaugeNewestImageDropped
        exp_alerts:
          - exp_labels: {agent: slides, model: gpt-4o, severity: critical}
            exp_annotations:
              summary: slides did not send its newest image to gpt-4o.
              description: "Times in 15 minutes: 2. The model is answering about an image that it never saw."
              page: /?code=newest-image-dropped
              runbook: docs/monitoring.md#rotgaugenewestimagedropped

  - name: A loop or a compaction's loss alerts from its first warning, and a window's notice never does
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x40
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="circling", model="m", code="repeated-action", severity="warning"}
        values: _x10 1x30
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="retrying", model="m", code="repeated-failure", severity="warning"}
        values: _x10 1x30
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="forgetful", model="m", code="compaction-loss", severity="warning"}
        values: _x10 1x30
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="window", model="m", code="compaction-loss", severity="info"}
        values: 0+1x40
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeAgentLooping", agent="circling"}', value: 1}
          - {labels: '{alertname="RotgaugeAgentLooping", agent="retrying"}', value: 1}
          - {labels: '{alertname="RotgaugeCompactionLoss", agent="forgetful"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: The first rule that starts to break alerts, again hours later, and one that was never kept does not
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x200
      - series: rotgauge_rules_newly_broken_total{job="rotgauge", instance="a", agent="coder", model="m"}
        values: _x10 1x169 2x20
      - series: rotgauge_findings_total{job="rotgauge", instance="a", agent="careless", model="m", code="rule-broken", severity="warning"}
        values: 0+1x200
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RotgaugeRuleStartedBreaking", agent="coder"}', value: 1}
      - {expr: *firing, eval_time: 26m}
      - {expr: *firing, eval_time: 179m}
      - expr: *firing
        eval_time: 180m
        exp_samples:
          - {labels: '{alertname="RotgaugeRuleStartedBreaking", agent="coder"}', value: 1}

  - name: A busy agent's usual rate of rules that start to break is silent, and five times that alerts
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="rotgauge", instance="a"}
        values: 100x620
      - series: rotgauge_rules_newly_broken_total{job="rotgauge", instance="a", agent="fleet", model="m"}
        values: 0+1x599 604+5x20
    promql_expr_test:
      - {expr: *firing, eval_time: 599m}
      - expr: *firing
        eval_time: 615m
        exp_samples:
          - {labels: '{alertname="RotgaugeRuleStartedBreaking", agent="fleet"}', value: 1}
