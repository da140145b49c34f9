resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: order}, includeSelectors: true}]
transformers: [../../naming]
