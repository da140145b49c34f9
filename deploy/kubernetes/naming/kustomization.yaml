resources: [naming.yaml]
