# A stopping pod leaves the proxy's own Service at once, before its last turns are counted. It stays in this one.
apiVersion: v1
kind: Service
metadata:
  name: rotgauge-metrics
  labels:
    app.kubernetes.io/name: rotgauge
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rotgauge
  ports:
    - {name: http, port: 8417, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: rotgauge
spec:
  # Two alerts need the job to be named rotgauge.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: rotgauge
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: http, path: /metrics, interval: 15s}
