apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  # No `replicas`: the autoscaler owns that number, and each `apply` would put it back.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 2 # for callers to find it in the registry before an old pod goes
  template:
    spec:
      # preStop's 5 s, then at most 10 s for the steps in shop_chassis/lifecycle.py.
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {}}
      containers:
        - name: main
          image: bazarghar
          args: [python, -m, shop_NAME]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: stores}
          env:
            - name: SHOP_INSTANCE
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 50051}
          # /live depends on nothing outside the process, so an outage restarts no pod.
          startupProbe:
            httpGet: {path: /live, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /live, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 3
          # /ready has thresholds of its own, so it does not flap.
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          lifecycle:
            # An ingress learns that a pod is leaving only after the pod does.
            preStop: {sleep: {seconds: 5}}
          # No CPU limit: one event loop cannot use much over a core, and throttling adds latency.
          resources:
            requests: {cpu: 500m, memory: 128Mi}
            limits: {memory: 384Mi}
          volumeMounts:
            - {name: secrets, mountPath: /secrets/NAME, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: NAME, defaultMode: 0440}
