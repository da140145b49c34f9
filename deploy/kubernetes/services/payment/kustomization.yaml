resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: payment}, includeSelectors: true}]
transformers: [../../naming]
