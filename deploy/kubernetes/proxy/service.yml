apiVersion: v1
kind: Service
metadata:
  # Also the name of the scrape job, which two alerts depend on.
  name: rotgauge
  labels:
    app.kubernetes.io/name: rotgauge
spec:
  selector:
    app.kubernetes.io/name: rotgauge
  ports:
    - {name: http, port: 8417, targetPort: http}
