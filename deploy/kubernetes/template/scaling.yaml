apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: NAME
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME}
  minReplicas: 2
  maxReplicas: 4 # each has a pool of connections: see SHOP_POOL_SIZE
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 100} # of the request: half a core
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: NAME
spec:
  selector: {matchLabels: {}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or a Postgres outage would block every node's drain
