apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: rotgauge
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rotgauge}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
  behavior:
    # A new replica has cold caches, so one that may be needed again is kept.
    scaleDown: {stabilizationWindowSeconds: 600}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rotgauge
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: rotgauge
