resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: provider}, includeSelectors: true}]
transformers: [../../naming]
