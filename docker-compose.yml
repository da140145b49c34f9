# The whole shop. `docker compose up` runs it as it stands, and where there is no Docker
# `shop up` runs the same entries as plain processes.
#
# `x-secrets` names what `keys` writes to /secrets/NAME, a folder that only that entry's user can
# read. An entry with a `database_password` also gets a Postgres role and schema of its own name.
name: bazarghar

x-image: &image
  image: bazarghar
  pull_policy: never # `keys` builds it
  init: true
  volumes: [secrets:/secrets:ro]

x-environment: &environment
  SHOP_HOST: 0.0.0.0
  SHOP_PUBLIC_URL: http://127.0.0.1:${SHOP_PORT:-8080}
  SHOP_REDIS_URL: redis://redis:6379
  SHOP_DATABASE_URL: postgresql://postgres:5432/shop
  # Docker copies the proxies of its own configuration into every container, and they cannot reach
  # the stack's names. HTTPS_PROXY stays, for a collector outside.
  HTTP_PROXY: ""
  http_proxy: ""
  ALL_PROXY: ""
  all_proxy: ""
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-http://lab:8000}
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: ${OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:-}
  OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
  OTEL_RESOURCE_ATTRIBUTES: ${OTEL_RESOURCE_ATTRIBUTES:-}
  OTEL_TRACES_EXPORTER: ${OTEL_TRACES_EXPORTER:-}
  OTEL_TRACES_SAMPLER: ${OTEL_TRACES_SAMPLER:-}
  OTEL_TRACES_SAMPLER_ARG: ${OTEL_TRACES_SAMPLER_ARG:-}
  OTEL_SDK_DISABLED: ${OTEL_SDK_DISABLED:-}

x-healthcheck: &healthcheck
  interval: 10s # each check costs Docker more than the idle service does
  timeout: 2s
  retries: 3
  start_period: 60s

x-service: &service
  <<: *image
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  environment: *environment
  x-secrets: [certificate, database_password, redis_password]
  depends_on:
    init: {condition: service_completed_successfully}
  healthcheck:
    <<: *healthcheck
    test: [CMD, bash, /app/deploy/probe.sh, "8000", /ready]

# A power cut can leave each store a file that it will not start with. These scripts mend that, and
# then run the rest of the command, through the official image's entry point where there is one.
x-unlock-postgres: &unlock |
  rm -f "$$PGDATA/postmaster.pid" # nothing else runs in a container that is only starting
  exec $$(command -v docker-entrypoint.sh) "$$@"

# Every command in Redis's append-only file ends in a newline, so what follows the last one was
# never acknowledged. Redis drops the rest of that command itself, and refuses any earlier damage.
x-trim-redis: &trim |
  aof=appendonlydir/$$(awk '/ type i/ { last = $$2 } END { print last }' appendonlydir/*.manifest 2>/dev/null)
  if [ -f "$$aof" ] && [ -s "$$aof" ] && [ $$(tail -c 1 "$$aof" | wc -l) -eq 0 ]; then
    torn=$$(tail -n 1 "$$aof" | wc -c)
    echo "Cutting $$torn bytes of an unfinished write off $$aof"
    dd if=/dev/null of="$$aof" bs=1 seek=$$(($$(wc -c < "$$aof") - torn)) 2>/dev/null
  fi
  exec $$(command -v docker-entrypoint.sh) "$$@"

services:
  # ---- The way in
  edge:
    image: caddy:2.11
    restart: unless-stopped
    command: [caddy, run, --adapter, caddyfile, --config, /app/deploy/Caddyfile]
    environment:
      EDGE_GATEWAY: ${COMPOSE_PROJECT_NAME}-gateway
    volumes: [./deploy:/app/deploy:ro]
    ports: ["127.0.0.1:${SHOP_PORT:-8080}:8080"]

  gateway:
    <<: *service
    command: [python, -m, shop_gateway]
    user: "10001"
    x-secrets: [certificate, redis_password, session_key]
    deploy: {replicas: 2}

  # ---- The services
  catalog:
    <<: *service
    command: [python, -m, shop_catalog]
    user: "10002"

  pricing:
    <<: *service
    command: [python, -m, shop_pricing]
    user: "10003"

  inventory:
    <<: *service
    command: [python, -m, shop_inventory]
    user: "10004"

  order:
    <<: *service
    command: [python, -m, shop_order]
    user: "10005"

  payment:
    <<: *service
    command: [python, -m, shop_payment]
    user: "10006"
    x-secrets: [certificate, database_password, redis_password, provider_token]
    environment:
      <<: *environment
      SHOP_PROVIDER_URL: http://provider:8000

  review:
    <<: *service
    command: [python, -m, shop_review]
    user: "10007"

  notification:
    <<: *service
    command: [python, -m, shop_notification]
    user: "10008"
    environment:
      <<: *environment
      SHOP_SMTP_URL: smtp://mail:1025

  account:
    <<: *service
    command: [python, -m, shop_account]
    user: "10009"
    x-secrets: [certificate, database_password, redis_password, staff_password, reset_key]
    environment:
      <<: *environment
      MALLOC_MMAP_THRESHOLD_: "4194304" # or glibc keeps a password hash's 19 MiB for good

  # ---- The gateway and all the services in one process, for `shop up --monolith`. It also gets
  # their secrets, and needs whatever they add to the environment.
  monolith:
    <<: *service
    profiles: [monolith]
    deploy: {replicas: 0}
    command: [python, -m, shop_ops.monolith]
    user: "10100"
    x-secrets: [certificate]
    environment:
      <<: *environment
      SHOP_PROVIDER_URL: http://provider:8000
      SHOP_SMTP_URL: smtp://mail:1025
      MALLOC_MMAP_THRESHOLD_: "4194304"

  # ---- Stand-ins for the outside world
  provider:
    <<: *service
    command: [python, -m, shop_simulators.provider]
    user: "10101"
    x-secrets: [database_password, redis_password, provider_token]
    ports: ["127.0.0.1:${SHOP_PROVIDER_PORT:-8090}:8000"]

  mail:
    image: axllent/mailpit:v1.30
    restart: unless-stopped
    environment:
      MP_DATABASE: /data/mail.db
      MP_MAX_MESSAGES: "5000"
      MP_SMTP_DISABLE_RDNS: "true"
      MP_DISABLE_VERSION_CHECK: "true"
      MP_COMPRESSION: "0"
      GOMAXPROCS: "1" # it writes one e-mail at a time anyway, and idle threads spin
    volumes: [mail:/data]
    ports: ["127.0.0.1:${SHOP_MAIL_PORT:-8025}:8025"]

  # ---- The live view
  lab:
    <<: *service
    command: [python, -m, shop_lab.live]
    user: "10102"
    x-secrets: [audit_password, redis_password, agent_token]
    environment:
      <<: *environment
      SHOP_EDGE_URL: http://edge:8080
      SHOP_MAIL_URL: http://mail:8025
      SHOP_LAB_HOSTS: ${SHOP_LAB_HOSTS:-} # names besides localhost that it may be opened under
    depends_on:
      keys: {condition: service_completed_successfully}
    ports: ["127.0.0.1:${SHOP_LAB_PORT:-8081}:8000"]

  # ---- Only with `--profile observe`. See docs/run/telemetry.md.
  prometheus:
    image: prom/prometheus:v3.13.1
    profiles: [observe]
    volumes: [./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro]
    ports: ["127.0.0.1:${SHOP_PROMETHEUS_PORT:-9090}:9090"]

  jaeger:
    image: jaegertracing/jaeger:2.19.0
    profiles: [observe]
    command: [--set=extensions.jaeger_storage.backends.some_storage.memory.max_traces=10000]
    ports: ["127.0.0.1:${SHOP_JAEGER_PORT:-16686}:16686"]

  # ---- Stores. Their images start as root and share a user id, so each mounts only its own secrets.
  postgres:
    image: postgres:18.6
    restart: unless-stopped
    command:
      [sh, -c, *unlock, sh, postgres, -c, max_connections=100, -c, shared_buffers=48MB, -c, io_method=sync]
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD_FILE: /secrets/postgres/postgres_password
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C.UTF-8
    volumes: [postgres:/var/lib/postgresql, postgres-secrets:/secrets/postgres:ro]
    x-secrets: [postgres_password]
    depends_on:
      keys: {condition: service_completed_successfully}
    healthcheck:
      <<: *healthcheck
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres, -d, shop]

  redis:
    image: redis:8.10.1
    restart: unless-stopped
    command:
      [sh, -c, *trim, sh, redis-server, /secrets/redis/redis.conf, --appendonly, "yes", --appendfsync, always]
    volumes: [redis:/data, redis-secrets:/secrets/redis:ro]
    x-secrets: [redis.conf]
    x-secrets-owner: 999
    depends_on:
      keys: {condition: service_completed_successfully}

  # ---- Renews the certificates while the shop runs. On the local runtime the agent does.
  renewer:
    <<: *image
    profiles: [] # Compose always runs it, and `shop` lists no entry with this key as a part
    restart: unless-stopped
    command: [sh, /app/deploy/renew.sh]
    user: "0"
    read_only: true
    network_mode: none # it can read the authority's key
    environment: {SHOP_INSTANCE: renewer}
    volumes: [secrets:/secrets]
    depends_on:
      keys: {condition: service_completed_successfully}

  # ---- Run once at each start, in this order
  keys:
    <<: *image
    command: [python, -m, shop_ops.bootstrap.keys]
    build: {context: ., target: lab}
    user: "0"
    environment: *environment
    volumes: [secrets:/secrets, postgres-secrets:/secrets/postgres, redis-secrets:/secrets/redis]

  init:
    <<: *image
    command: [python, -m, shop_ops.bootstrap.roles]
    user: "0"
    environment: *environment
    depends_on:
      postgres: {condition: service_healthy}

  seed:
    <<: *image
    command: [python, -m, shop_ops.bootstrap.seed]
    user: "10103"
    x-secrets: [staff_password]
    environment:
      SHOP_URL: http://edge:8080
    depends_on:
      edge: {condition: service_started}
      redis: {condition: service_started}
      gateway: {condition: service_healthy}
      account: {condition: service_healthy}
      catalog: {condition: service_healthy}
      pricing: {condition: service_healthy}
      inventory: {condition: service_healthy}

volumes:
  postgres:
  redis:
  mail:
  secrets:
  postgres-secrets:
  redis-secrets:
