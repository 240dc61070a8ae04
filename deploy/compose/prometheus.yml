# For compose.yml, where services are reached by name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - ../alerts.yml

scrape_configs:
  - job_name: rotgauge
    static_configs:
      - targets: ["rotgauge:8417"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
