# In the place of the edge. Switch off your controller's retries: see docs/run/kubernetes.md.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
spec:
  rules:
    - http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: gateway, port: {name: http}}
          # A gateway serves its metrics on the same port, and they are not for the public.
          - path: /metrics
            pathType: Prefix
            backend:
              service: {name: nowhere, port: {name: http}}
          - path: /metrics.json
            pathType: ImplementationSpecific
            backend:
              service: {name: nowhere, port: {name: http}}
---
apiVersion: v1
kind: Service
metadata:
  name: nowhere # it selects no pod
spec:
  ports: [{name: http, port: 8000}]
