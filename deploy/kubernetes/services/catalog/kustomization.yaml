resources: [../../template]
labels: [{pairs: {app.kubernetes.io/name: catalog}, includeSelectors: true}]
transformers: [../../naming]
