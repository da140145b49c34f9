# Callers use this address only until the registry has named the pods. Then they balance each call
# themselves, which a Service cannot do for gRPC: it balances connections.
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  ports:
    - {name: http, port: 8000}
    - {name: grpc, port: 50051}
