apiVersion: 1
providers:
  - name: rotgauge
    folder: rotgauge
    type: file
    options:
      path: /etc/grafana/dashboards
