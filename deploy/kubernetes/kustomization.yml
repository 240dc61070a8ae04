# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - proxy/deployment.yml
  - proxy/service.yml
  - proxy/scaling.yml
  # These two need the Prometheus Operator.
  - monitoring/servicemonitor.yml
  - monitoring/rules.yml
images:
  - name: rotgauge
    newName: registry.example.com/rotgauge
    newTag: 0.2.0
configMapGenerator:
  # Any setting, as its variable. A change here rolls the pods.
  - name: rotgauge
    literals:
      - ROTGAUGE_LOG_FORMAT=json
      # - ROTGAUGE_UPSTREAM=http://vllm:8000/v1
