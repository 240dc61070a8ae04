apiVersion: v1
kind: Service
metadata:
  name: rotgauge
  labels:
    app.kubernetes.io/name: rotgauge
spec:
  selector:
    app.kubernetes.io/name: rotgauge
  ports:
    - {name: http, port: 8417, targetPort: http}
