# `docker build .` makes the production image. Compose builds `--target lab`, which adds the tools
# that break the shop. docker-compose.yml gives each part its command and its user.
FROM python:3.13.15-slim AS shop

WORKDIR /app
COPY requirements-image.lock ./
RUN pip install --no-cache-dir --no-deps --root-user-action ignore -r requirements-image.lock

COPY docker-compose.yml ./
COPY deploy/*.sh deploy/
COPY deploy/policy/default.yaml deploy/policy/
COPY chassis gateway proto services/* simulators code/
# Of ops/, only the bootstrap jobs and what they import.
COPY ops/shop_ops/__init__.py ops/shop_ops/errors.py ops/shop_ops/home.py \
     ops/shop_ops/project.py ops/shop_ops/topology.py code/shop_ops/
COPY ops/shop_ops/bootstrap code/shop_ops/bootstrap
COPY ops/shop_ops/catalog_files code/shop_ops/catalog_files
COPY ops/shop_ops/contracts/files.py code/shop_ops/contracts/
# No container can write here, so compile once. A private checkout's files must be readable too.
RUN python -m compileall -q code && chmod -R a+rX .

ENV PYTHONPATH=/app/code PYTHONUNBUFFERED=1 MALLOC_ARENA_MAX=2 GRPC_VERBOSITY=ERROR \
    SHOP_SECRETS=/secrets SHOP_POLICY_FILE=/app/deploy/policy/default.yaml
ENTRYPOINT ["sh", "/app/deploy/entrypoint.sh"]

FROM shop AS lab
COPY deploy deploy/
COPY lab ops code/
RUN python -m compileall -q code && chmod -R a+rX .
ENV SHOP_FAULT_INJECTION=true
USER 10000

FROM shop AS production
USER 10000
