apiVersion: apps/v1
kind: Deployment
metadata:
  name: rotgauge
  labels:
    app.kubernetes.io/name: rotgauge
spec:
  # No `replicas`: the autoscaler owns that, and each apply would undo its work.
  selector:
    matchLabels:
      app.kubernetes.io/name: rotgauge
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rotgauge
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Open streams may finish. An idle proxy stops at once.
      terminationGracePeriodSeconds: 600
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rotgauge
      containers:
        - name: rotgauge
          image: rotgauge
          ports:
            - {name: http, containerPort: 8417}
          envFrom:
            - configMapRef: {name: rotgauge}
          env:
            # Required: with a SQLite store each, replicas would each see a part of a conversation.
            - name: ROTGAUGE_STORE
              valueFrom:
                secretKeyRef: {name: rotgauge, key: store}
            - name: ROTGAUGE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: rotgauge, key: admin-token}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # Stays ready while the store fails, so that traffic goes on.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New requests still come until every node has seen the pod leave the Service.
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests: {cpu: 500m, memory: 640Mi}
            # No CPU limit: throttling would delay every call.
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
