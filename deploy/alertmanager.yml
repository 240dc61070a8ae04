route:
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
  # As it stands, alerts show only on Alertmanager's own page. To be told of them, fill this in:
  - name: team
    # webhook_configs:
    #   - url: https://hooks.example.com/rotgauge
