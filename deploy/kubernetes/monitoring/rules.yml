# Written by deploy/generate.py from deploy/alerts.yml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rotgauge
spec:
  # Each alert has a `summary`, a `description` and a `runbook`. One about an agent also has a `page`: the proxy's list of
  # the conversations behind it, to which the receiver in alertmanager.yml adds the agent and the time.
  # Counters are differenced per replica, and only then summed.
  # Test them with: promtool test rules deploy/alerts*.test.yml
  groups:
    # For these counters, one event is enough to alert on. increase() would miss it: a series is born at 1, and after a
    # restart it may be born at the very value that it had before. So each evaluation is compared with the last one.
    # Keep these rules in one group, and in this order.
    - name: rotgauge-events
      rules:
        - record: rotgauge:events:seen
          expr: |
            rotgauge_truncations_total{kind=~"newest_image|newest_message|essential|upstream|overflow"} > 0
            or rotgauge_findings_total{code=~"image-limit|instruction-conflict"} > 0
            or rotgauge_findings_total{code=~"compaction-loss|repeated-action|repeated-failure", severity="warning"} > 0
            or label_replace(rotgauge_rules_newly_broken_total > 0, "code", "rule-broken", "", "")
            or rotgauge_internal_errors_total > 0
            or rotgauge_incomplete_turns_total{reason=~"skimmed|unlinked"} > 0
            or label_replace(rotgauge_refused_requests_total > 0, "reason", "refused", "", "")

        - record: rotgauge:events:started
          expr: |
            0 * rotgauge:events:seen
              + on (job, instance) group_left () min by (job, instance) (process_start_time_seconds)

        # The events since the last evaluation. The earlier count stands if the same process gave it, also across failed
        # scrapes or six hours without Prometheus. Where the start time is unknown, it stands if there was no gap.
        # With no earlier count, or a higher one, the whole count is new.
        - record: rotgauge:events:new
          expr: |
            rotgauge:events:seen - (
                last_over_time(rotgauge:events:seen[6h] offset 1ms)
                  and rotgauge:events:started == last_over_time(rotgauge:events:started[6h] offset 1ms)
              or
                rotgauge:events:seen offset 1ms unless rotgauge:events:started
            ) >= 0
            or rotgauge:events:seen

        - alert: RotgaugeNewestImageDropped
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{kind="newest_image"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.agent }} did not send its newest image to {{ $labels.model }}."
            description: "Times in 15 minutes: {{ $value }}. The model is answering about an image that it never saw."
            page: /?code=newest-image-dropped
            runbook: docs/monitoring.md#rotgaugenewestimagedropped

        - alert: RotgaugeNewestMessageDropped
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{kind="newest_message"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.agent }} did not send its newest messages to {{ $labels.model }}."
            description: "Times in 15 minutes: {{ $value }}. The model is answering without what was just said."
            page: /?code=newest-message-dropped
            runbook: docs/monitoring.md#rotgaugenewestmessagedropped

        - alert: RotgaugeEssentialDropped
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{kind="essential"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.agent }} dropped something that {{ $labels.model }} still needed."
            description: "Times in 15 minutes: {{ $value }}. It was a system prompt, task, skill, tool call, document or image."
            page: /?code=essential-dropped
            runbook: docs/monitoring.md#rotgaugeessentialdropped

        - alert: RotgaugeUpstreamTruncated
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{kind="upstream"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "The upstream silently cut what {{ $labels.agent }} sent to {{ $labels.model }}."
            description: "Times in 15 minutes: {{ $value }}. The requests succeeded, but the model read only a part of them."
            page: /?code=upstream-truncated
            runbook: docs/monitoring.md#rotgaugeupstreamtruncated

        - alert: RotgaugeContextOverflow
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{kind="overflow"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.agent }} sent more than {{ $labels.model }} can take."
            description: "Times in 15 minutes: {{ $value }}. The upstream refused the requests for their length."
            page: /?code=context-overflow
            runbook: docs/monitoring.md#rotgaugecontextoverflow

        # Only `info`: an agent that keeps its newest images also nears its limit, in every long conversation.
        - alert: RotgaugeImageLimitNear
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{code="image-limit"}[15m])) > 0
          labels:
            severity: info
          annotations:
            summary: "{{ $labels.agent }} is near or over a limit on images for {{ $labels.model }}."
            description: "Turns in 15 minutes: {{ $value }}. Past the limit, a request is refused or loses an image."
            page: /?code=image-limit
            runbook: docs/monitoring.md#rotgaugeimagelimitnear

        - alert: RotgaugeInstructionConflict
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{code="instruction-conflict"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.agent }} gives {{ $labels.model }} instructions that cannot both be followed."
            description: "Turns in 15 minutes: {{ $value }}. Which one the model follows can change from turn to turn."
            page: /?code=instruction-conflict
            runbook: docs/monitoring.md#rotgaugeinstructionconflict

        # A busy agent has some every hour, so it takes three times the past day's mean. A day has 96 quarters of an hour.
        - alert: RotgaugeRuleStartedBreaking
          expr: |
            sum by (agent, model) (sum_over_time(rotgauge:events:new{code="rule-broken"}[15m])) > 0
            unless sum by (agent, model) (sum_over_time(rotgauge:events:new{code="rule-broken"}[15m]))
              <= 3 * sum by (agent, model) (sum_over_time(rotgauge:events:new{code="rule-broken"}[1d] offset 15m)) / 96
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.model }} has started to break a rule of {{ $labels.agent }} that it had been keeping."
            description: "Rules in 15 minutes: {{ $value }}. Each had been kept at least three times in its conversation."
            page: /?code=rule-broken&severity=warning
            runbook: docs/monitoring.md#rotgaugerulestartedbreaking

        - alert: RotgaugeCompactionLoss
          expr: sum by (agent, model) (sum_over_time(rotgauge:events:new{code="compaction-loss"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.agent }} compacted its history and lost something that had been settled."
            description: "Turns in 15 minutes: {{ $value }}. {{ $labels.model }} no longer sees a rule, a decision, an id or the user's words."
            page: /?code=compaction-loss&severity=warning
            runbook: docs/monitoring.md#rotgaugecompactionloss

        - alert: RotgaugeAgentLooping
          expr: |
            sum by (agent, model, code) (sum_over_time(rotgauge:events:new{code=~"repeated-action|repeated-failure"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.agent }} is in a loop: {{ $labels.model }} repeats
              {{ if eq $labels.code "repeated-failure" }}a call that keeps failing{{ else }}steps that it has already taken{{ end }}.
            description: "Turns in 15 minutes: {{ $value }}. Each round costs tokens, and makes the next one more likely."
            page: /?code={{ $labels.code }}
            runbook: docs/monitoring.md#rotgaugeagentlooping

        - alert: RotgaugeStoreFailing
          expr: sum by (job, instance, stage) (sum_over_time(rotgauge:events:new{stage=~"store|archive"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "The store of the proxy at {{ $labels.instance }} is failing."
            description: "Times in 15 minutes: {{ $value }}, at stage {{ $labels.stage }}. Traffic goes on, but turns may not be kept."
            runbook: docs/monitoring.md#rotgaugestorefailing

        - alert: RotgaugeAnalysisShed
          expr: sum by (job, instance) (sum_over_time(rotgauge:events:new{stage="shed"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "The proxy at {{ $labels.instance }} relays requests that it does not inspect."
            description: "Times in 15 minutes: {{ $value }}. The other alerts cannot see those turns."
            runbook: docs/monitoring.md#rotgaugeanalysisshed

        - alert: RotgaugeTurnsSkimmed
          expr: sum by (job, instance) (sum_over_time(rotgauge:events:new{reason="skimmed"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "The proxy at {{ $labels.instance }} is too busy to read the prose of some turns."
            description: "Turns in 15 minutes: {{ $value }}. Truncations are still counted, but rules are not tested."
            runbook: docs/monitoring.md#rotgaugeturnsskimmed

        - alert: RotgaugeTurnsUnlinked
          expr: sum by (job, instance) (sum_over_time(rotgauge:events:new{reason="unlinked"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "The proxy at {{ $labels.instance }} could not find the turn before some of its turns."
            description: "Turns in 15 minutes: {{ $value }}. Truncation counts may be low, and conversations may be split."
            runbook: docs/monitoring.md#rotgaugeturnsunlinked

        - alert: RotgaugeRequestsRefused
          expr: sum by (job, instance) (sum_over_time(rotgauge:events:new{reason="refused"}[15m])) > 0
          labels:
            severity: critical
          annotations:
            summary: "The proxy at {{ $labels.instance }} refuses large requests for lack of memory."
            description: "Requests in 15 minutes: {{ $value }}. They got status 503, and did not reach the model."
            runbook: docs/monitoring.md#rotgaugerequestsrefused

        - alert: RotgaugeInternalErrors
          expr: sum by (job, instance, stage) (sum_over_time(rotgauge:events:new{stage!~"store|archive|shed|"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "The proxy at {{ $labels.instance }} has faults in its {{ $labels.stage }} stage."
            description: "Times in 15 minutes: {{ $value }}. Traffic goes on, but findings may be missing."
            runbook: docs/monitoring.md#rotgaugeinternalerrors

    # A sound agent has the other kinds of truncation too, so each agent is compared with its own past day, less the
    # last hour. Counts are taken per request, so that more traffic is no rise. Agents report their own cuts without a
    # model, hence no such label.
    - name: rotgauge-baselines
      interval: 1m
      rules:
        # A series that an agent reports is born at its first count, which increase() would miss.
        - record: agent_kind:rotgauge_truncations:increase30m
          expr: |
            sum by (agent, kind) (
                rotgauge_truncations_total{source="agent", kind!~"newest_image|newest_message|essential|upstream|overflow"}
                  unless last_over_time(rotgauge_truncations_total{source="agent"}[6h] offset 30m)
              or
                increase(rotgauge_truncations_total{kind!~"newest_image|newest_message|essential|upstream|overflow"}[30m])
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
            page: >-
              /?code={{ if eq $labels.kind "old_image" }}image-dropped
              {{- else if eq $labels.kind "history" }}history-compacted
              {{- else if eq $labels.kind "tool_output" }}tool-output-truncated
              {{- else if eq $labels.kind "reply" }}reply-truncated{{ end }}
            runbook: docs/monitoring.md#rotgaugetruncationsrising

    # One long conversation is no reason to call anyone, so these take a share of an agent's turns.
    - name: rotgauge-context
      interval: 1m
      rules:
        - record: agent_model_code:rotgauge_warnings:increase30m
          expr: |
            sum by (agent, model, code) (
              increase(rotgauge_findings_total{code=~"over-budget|tool-output-share", severity="warning"}[30m])
            )

        - record: agent_model_code:rotgauge_warnings_per_turn:ratio30m
          expr: |
            (agent_model_code:rotgauge_warnings:increase30m >= 5)
              / on (agent, model) group_left () sum by (agent, model) (increase(rotgauge_context_tokens_count[30m]))

        - alert: RotgaugeOverBudget
          expr: agent_model_code:rotgauge_warnings_per_turn:ratio30m{code="over-budget"} > 0.1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.agent }} sends {{ $labels.model }} more than its usable budget."
            description: "{{ $value | humanizePercentage }} of the turns in 30 minutes. Answers get worse at this size."
            page: /?code=over-budget&severity=warning
            runbook: docs/monitoring.md#rotgaugeoverbudget

        - alert: RotgaugeToolOutputShare
          expr: agent_model_code:rotgauge_warnings_per_turn:ratio30m{code="tool-output-share"} > 0.1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "Tool output crowds out the instructions that {{ $labels.agent }} gives {{ $labels.model }}."
            description: "{{ $value | humanizePercentage }} of the turns in 30 minutes were mostly tool output and broke a rule."
            page: /?code=tool-output-share&severity=warning
            runbook: docs/monitoring.md#rotgaugetooloutputshare

    - name: rotgauge-adherence
      interval: 1m
      rules:
        - record: agent_model:rotgauge_rule_checks:increase30m
          expr: sum by (agent, model) (increase(rotgauge_rule_checks_total{verdict=~"kept|broken"}[30m]))

        # An agent that never kept a rule has no such series.
        - record: agent_model:rotgauge_rules_kept:increase30m
          expr: |
            sum by (agent, model) (increase(rotgauge_rule_checks_total{verdict="kept"}[30m]))
            or 0 * agent_model:rotgauge_rule_checks:increase30m

        # The past day less the last hour, if it had a half hour with enough verdicts.
        - record: agent_model:rotgauge_adherence:usual
          expr: |
            sum_over_time(agent_model:rotgauge_rules_kept:increase30m[1d] offset 1h)
              / sum_over_time(agent_model:rotgauge_rule_checks:increase30m[1d] offset 1h)
            and max_over_time(agent_model:rotgauge_rule_checks:increase30m[1d] offset 1h) >= 50

        - alert: RotgaugeAdherenceFalling
          expr: |
            agent_model:rotgauge_rules_kept:increase30m / (agent_model:rotgauge_rule_checks:increase30m >= 50)
              < agent_model:rotgauge_adherence:usual - 0.15
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.model }} keeps fewer of the rules of {{ $labels.agent }} than usual."
            description: "{{ $value | humanizePercentage }} kept in 30 minutes, over 15 points below the past day."
            page: /?code=rule-broken&severity=warning
            runbook: docs/monitoring.md#rotgaugeadherencefalling

    - name: rotgauge-load
      interval: 1m
      rules:
        - alert: RotgaugeCacheTooSmall
          expr: |
            sum by (job, instance) (increase(rotgauge_cache_lookups_total{result="miss"}[15m]))
              / (sum by (job, instance) (increase(rotgauge_cache_lookups_total[15m])) >= 100) > 0.25
            and on (job, instance) rotgauge_cache_bytes > 0.9 * rotgauge_cache_capacity_bytes
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "The proxy at {{ $labels.instance }} has more conversations than its cache holds."
            description: "{{ $value | humanizePercentage }} of the long histories in 15 minutes had to be read anew."
            runbook: docs/monitoring.md#rotgaugecachetoosmall

        - alert: RotgaugeTurnsPartial
          expr: |
            (sum by (job, instance) (increase(rotgauge_incomplete_turns_total{reason="partial"}[15m])) >= 10)
              / sum by (job, instance) (increase(rotgauge_context_tokens_count[15m])) > 0.1
          for: 15m
          labels:
            severity: info
          annotations:
            summary: "The proxy at {{ $labels.instance }} sees only a part of many contexts."
            description: "{{ $value | humanizePercentage }} of the turns in 15 minutes went without the checks that need the whole history."
            runbook: docs/monitoring.md#rotgaugeturnspartial

    # These two need the scrape job to be named rotgauge.
    - name: rotgauge-availability
      rules:
        # absent() also holds when discovery finds no replica at all, where `up == 0` has no series.
        - alert: RotgaugeProxyDown
          expr: absent(up{job="rotgauge"} == 1)
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: "No rotgauge proxy answers Prometheus."
            description: "Agents that call through it may be failing, and no other alert can see their turns."
            runbook: docs/monitoring.md#rotgaugeproxydown

        - alert: RotgaugeReplicaDown
          expr: up{job="rotgauge"} == 0 and on (job) up == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "The replica at {{ $labels.instance }} does not answer Prometheus."
            description: "Another replica does."
            runbook: docs/monitoring.md#rotgaugereplicadown
