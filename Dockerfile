# The one image of every Python part. docker-compose.yml gives each its command and its user.
FROM python:3.13.15-slim

WORKDIR /app
COPY requirements.lock ./
RUN pip install --no-cache-dir --no-deps --root-user-action ignore -r requirements.lock

COPY docker-compose.yml ./
COPY deploy deploy/
COPY chassis gateway lab proto services/* code/
# No container can write here, so compile once. A private checkout's files must be readable too.
RUN python -m compileall -q code && chmod -R a+rX .

ENV PYTHONPATH=/app/code PYTHONUNBUFFERED=1 MALLOC_ARENA_MAX=2 GRPC_VERBOSITY=ERROR
USER 10000
ENTRYPOINT ["sh", "/app/deploy/entrypoint.sh"]
