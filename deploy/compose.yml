# ROTGAUGE_ADMIN_TOKEN=… GRAFANA_PASSWORD=… docker compose -f deploy/compose.yml up --build
# Every port is published on loopback only: Prometheus and Alertmanager have no login.
name: rotgauge

services:
  rotgauge:
    build: ..
    image: rotgauge:0.2.0
    pull_policy: build
    environment:
      ROTGAUGE_UPSTREAM: ${ROTGAUGE_UPSTREAM:-}
      ROTGAUGE_ADMIN_TOKEN: ${ROTGAUGE_ADMIN_TOKEN:?choose a token, which opens the pages and the API}
    ports: ["127.0.0.1:8417:8417"]
    volumes: ["rotgauge:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Open streams may finish. An idle proxy stops at once.
    stop_grace_period: 10m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/rotgauge/compose/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yml:/etc/rotgauge/compose/prometheus.yml:ro
      - ./alerts.yml:/etc/rotgauge/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/rotgauge/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager.yml:/etc/rotgauge/alertmanager.yml:ro
      - alertmanager:/alertmanager
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  rotgauge:
  prometheus:
  alertmanager:
  grafana:
