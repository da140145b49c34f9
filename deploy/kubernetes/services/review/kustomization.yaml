resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: review}, includeSelectors: true}]
transformers: [../../naming]
