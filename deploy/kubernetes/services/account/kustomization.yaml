resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: account}, includeSelectors: true}]
transformers: [../../naming]
patches:
  - target: {kind: Deployment}
    patch: | # or glibc keeps a password hash's 19 MiB for good
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: MALLOC_MMAP_THRESHOLD_, value: "4194304"}
