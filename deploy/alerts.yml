# Alerts on rotgauge_truncations_total. docs/monitoring.md has a runbook entry for each.
# Test them with: promtool test rules deploy/alerts.test.yml
groups:
  # These kinds are never right, so one event is enough. increase() would miss it: a series is born at 1, and after a
  # restart it may be born at the very value that it had before. So each evaluation is compared with the last one.
  # Keep these rules in one group, and in this order.
  - name: rotgauge-losses
    rules:
      - record: rotgauge:losses:seen
        expr: rotgauge_truncations_total{kind=~"newest_image|upstream|overflow"} > 0

      - record: rotgauge:losses:started
        expr: 0 * rotgauge:losses:seen + on (job, instance) group_left () process_start_time_seconds

      # The events since the last evaluation. The earlier count stands if the same process gave it, also across failed
      # scrapes or six hours without Prometheus. Where the start time is unknown, it stands if there was no gap.
      # With no earlier count, or a higher one, the whole count is new.
      - record: rotgauge:losses:new
        expr: |
          rotgauge:losses:seen - (
              last_over_time(rotgauge:losses:seen[6h] offset 1ms)
                and rotgauge:losses:started == last_over_time(rotgauge:losses:started[6h] offset 1ms)
            or
              rotgauge:losses:seen offset 1ms unless rotgauge:losses:started
          ) >= 0
          or rotgauge:losses:seen

      - alert: RotgaugeNewestImageDropped
        expr: sum by (agent, model) (sum_over_time(rotgauge:losses:new{kind="newest_image"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.agent }} did not send its newest image to {{ $labels.model }}."
          description: "{{ $value }} in 15 minutes. The model is answering about an image that it never saw."
          runbook: docs/monitoring.md#rotgaugenewestimagedropped

      - alert: RotgaugeUpstreamTruncated
        expr: sum by (agent, model) (sum_over_time(rotgauge:losses:new{kind="upstream"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "The upstream silently cut what {{ $labels.agent }} sent to {{ $labels.model }}."
          description: "{{ $value }} in 15 minutes. The requests succeeded, but the model read only a part of them."
          runbook: docs/monitoring.md#rotgaugeupstreamtruncated

      - alert: RotgaugeContextOverflow
        expr: sum by (agent, model) (sum_over_time(rotgauge:losses:new{kind="overflow"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.agent }} sent more than {{ $labels.model }} can take."
          description: "{{ $value }} in 15 minutes. The upstream refused the requests for their length."
          runbook: docs/monitoring.md#rotgaugecontextoverflow

  # A sound agent has these kinds too, so each agent is compared with its own past day, less the last hour. Counts are
  # taken per request, so that more traffic is no rise. Agents report their own cuts without a model, hence no such label.
  - name: rotgauge-baselines
    interval: 1m
    rules:
      # A series that an agent reports is born at its first count, which increase() would miss.
      - record: agent_kind:rotgauge_truncations:increase30m
        expr: |
          sum by (agent, kind) (
              rotgauge_truncations_total{source="agent", kind!~"newest_image|upstream|overflow"}
                unless last_over_time(rotgauge_truncations_total{source="agent"}[6h] offset 30m)
            or
              increase(rotgauge_truncations_total{kind!~"newest_image|upstream|overflow"}[30m])
          )

      # An agent that reports its cuts but sends no request through the proxy is measured per half hour.
      - record: agent:rotgauge_requests:increase30m
        expr: |
          sum by (agent) (increase(rotgauge_requests_total[30m]))
          or group by (agent) (rotgauge_truncations_total)

      - record: agent_kind:rotgauge_truncations_per_request:ratio30m
        expr: |
          agent_kind:rotgauge_truncations:increase30m
            / on (agent) group_left () clamp_min(agent:rotgauge_requests:increase30m, 1)

      # The day's mean, once the agent is two hours old. The 0.25 keeps a thin baseline from counting as a perfect one.
      - record: agent_kind:rotgauge_truncations_per_request:usual
        expr: |
          (
            (
              avg_over_time(agent_kind:rotgauge_truncations:increase30m{kind!="old_image"}[1d] offset 1h)
              or 0 * agent_kind:rotgauge_truncations:increase30m{kind!="old_image"}
            ) + 0.25
          )
            / on (agent) group_left () avg_over_time(agent:rotgauge_requests:increase30m[1d] offset 1h)
          and on (agent) max_over_time(agent:rotgauge_requests:increase30m[1d] offset 2h) > 0

      # An image window drops nothing until it is full, and then an image for each that comes in. So its baseline is
      # the day's peak, once it has been dropping for two hours, and at least 0.5, so that one a request never alerts.
      - record: agent_kind:rotgauge_truncations_per_request:usual
        expr: |
          clamp_min(
            max_over_time(agent_kind:rotgauge_truncations_per_request:ratio30m{kind="old_image"}[1d] offset 1h), 0.5
          )
          and max_over_time(agent_kind:rotgauge_truncations:increase30m[1d] offset 2h) > 0
        labels:
          kind: old_image

      - alert: RotgaugeTruncationsRising
        expr: |
          agent_kind:rotgauge_truncations_per_request:ratio30m > 3 * agent_kind:rotgauge_truncations_per_request:usual
          and agent_kind:rotgauge_truncations:increase30m >= 10
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }} has over three times its usual {{ $labels.kind }} truncations."
          description: "{{ $value | printf \"%.2f\" }} a request in the last 30 minutes."
          runbook: docs/monitoring.md#rotgaugetruncationsrising
