apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: rotgauge
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rotgauge
  endpoints:
    - {port: http, path: /metrics, interval: 15s}
