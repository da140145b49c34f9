resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: notification}, includeSelectors: true}]
transformers: [../../naming]
patches:
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: smtp}}
