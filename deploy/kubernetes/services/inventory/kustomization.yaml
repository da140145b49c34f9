resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: inventory}, includeSelectors: true}]
transformers: [../../naming]
