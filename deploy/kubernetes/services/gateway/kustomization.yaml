resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: gateway}, includeSelectors: true}]
transformers: [../../naming]
