resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: pricing}, includeSelectors: true}]
transformers: [../../naming]
