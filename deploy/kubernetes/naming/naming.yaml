# Copies a service's label to wherever ../template says NAME.
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: naming
replacements:
  - source:
      kind: Deployment
      fieldPath: metadata.labels.[app.kubernetes.io/name]
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.containers.0.args.2]
        options: {delimiter: _, index: 1}
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.containers.0.volumeMounts.0.mountPath]
        options: {delimiter: /, index: 2}
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.volumes.0.secret.secretName]
      - select: {kind: HorizontalPodAutoscaler}
        fieldPaths: [spec.scaleTargetRef.name]
      - select: {name: NAME}
        fieldPaths: [metadata.name]
