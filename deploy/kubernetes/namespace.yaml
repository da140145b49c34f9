apiVersion: v1
kind: Namespace
metadata:
  name: bazarghar
  labels:
    pod-security.kubernetes.io/enforce: restricted
