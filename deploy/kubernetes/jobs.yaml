# Both are safe to repeat. A finished job is deleted, so that the next `apply` runs it again.
apiVersion: batch/v1
kind: Job
metadata:
  name: init # the roles and schemas; until it is done, the services exit and are restarted
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: bazarghar
          args: [python, -m, shop_ops.bootstrap.roles]
          envFrom:
            - secretRef: {name: postgres-admin}
          resources:
            requests: {cpu: 100m, memory: 96Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: secrets, mountPath: /secrets/keys, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: init, defaultMode: 0440}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: seed # the sample products; leave it out of a real shop
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: bazarghar
          args: [python, -m, shop_ops.bootstrap.seed]
          env:
            - {name: SHOP_URL, value: "http://gateway:8000"}
          resources:
            requests: {cpu: 100m, memory: 96Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: secrets, mountPath: /secrets/seed, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: seed, defaultMode: 0440}
