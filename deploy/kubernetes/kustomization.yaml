# The shop, without its stores and its secrets. `shop kubernetes` writes an overlay that adds them.
resources:
  - namespace.yaml
  - ingress.yaml
  - jobs.yaml
  - services/gateway
  - services/catalog
  - services/pricing
  - services/inventory
  - services/order
  - services/payment
  - services/review
  - services/notification
  - services/account
  - services/provider

namespace: bazarghar

configMapGenerator:
  - name: settings
    literals:
      - SHOP_HOST=0.0.0.0
      - SHOP_PROVIDER_URL=http://provider:8000
      # Times the pods that may exist at once, this must stay under Postgres's max_connections.
      # docs/run/kubernetes.md has the sum.
      - SHOP_POOL_SIZE=5
      # A proxy cannot reach the cluster's names. HTTPS_PROXY stays, for a collector outside.
      - HTTP_PROXY=
      - http_proxy=
      - ALL_PROXY=
      - all_proxy=

patches:
  # The same for every pod, the jobs' too.
  - path: confinement.yaml
    target: {kind: Deployment|Job}
  # The simulated provider is one of the simulators, not a package of its own.
  - target: {kind: Deployment, name: provider}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/2, value: shop_simulators.provider}
