route:
  # `team` sends nothing as it stands. For Slack or Mattermost, write `slack` here, and fill in that receiver.
  receiver: team
  group_by: [alertname, agent]
  group_wait: 10s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: ['severity="info"']
      repeat_interval: 24h

inhibit_rules:
  # Once an image is lost, that its limit is near is no news.
  - source_matchers: ['alertname="RotgaugeNewestImageDropped"']
    target_matchers: ['alertname="RotgaugeImageLimitNear"']
    equal: [agent, model]

receivers:
  - name: team
    # webhook_configs:
    #   - url: https://hooks.example.com/rotgauge

  - name: slack
    slack_configs:
      # The URL is a secret. `api_url_file` keeps it out of this file.
      - api_url: https://hooks.example.com/services/YOUR/WEBHOOK
        title: "{{ .CommonLabels.alertname }} ({{ .CommonLabels.severity }})"
        color: '{{ if eq .CommonLabels.severity "critical" }}danger{{ else if eq .CommonLabels.severity "warning" }}warning{{ end }}'
        mrkdwn_in: [text]
        # Clients choose the names of agents and models. So $markup, and $joint with a zero-width space, keep a name
        # from mentioning a channel or forming a link. `fallback` is what a phone's notification shows.
        fallback: |-
          {{- $markup := `[<>\[\]]` }}{{ $joint := `([@.:])([\pL/])` }}
          {{- (index .Alerts.Firing 0).Annotations.summary | reReplaceAll $markup "" | reReplaceAll $joint "$1\u200b$2" }}
        # Set $proxy to the proxy's address as your browser reaches it, and $docs to where your copy of rotgauge is browsed.
        text: |-
          {{- $proxy := "http://127.0.0.1:8417" }}
          {{- $docs := "https://git.example.com/rotgauge/blob/main" }}
          {{- $markup := `[<>\[\]]` }}{{ $joint := `([@.:])([\pL/])` }}
          {{- range .Alerts.Firing }}
          {{- printf "*%s*\n%s" .Annotations.summary .Annotations.description | reReplaceAll $markup "" | reReplaceAll $joint "$1\u200b$2" }}
          {{ if .Annotations.page -}}
            <{{ $proxy }}{{ .Annotations.page }}
            {{- if not (match "^(other|unknown)$" .Labels.agent) }}&agent={{ urlquery .Labels.agent }}{{ end -}}
            &since={{ (.StartsAt.Add -3600e9).Unix }}&order=recent|Conversations> · {{ end -}}
          <{{ $docs }}/{{ .Annotations.runbook }}|Runbook> · <{{ .GeneratorURL }}|Graph>
          {{ end }}
