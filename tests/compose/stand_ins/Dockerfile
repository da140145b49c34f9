# Each stage has the users, folders and entry point that docker-compose.yml expects of its image.
ARG BASE

FROM $BASE AS python
ARG PYTHON WHEELS
ENV PATH=$PYTHON/bin:/usr/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=$WHEELS

FROM $BASE AS edge
ARG STORES
ENV PATH=$STORES/bin:/usr/bin

FROM edge AS mail
ENTRYPOINT ["mailpit"]

FROM edge AS redis
RUN mkdir /data && chown 999:999 /data
WORKDIR /data
ENTRYPOINT ["setpriv", "--reuid=999", "--regid=999", "--clear-groups"]

FROM edge AS postgres
RUN echo postgres:x:999:999::/var/lib/postgresql:/bin/sh >> /etc/passwd \
    && install -d -o 999 -g 999 /var/lib/postgresql
ENV PGDATA=/var/lib/postgresql/18/docker
COPY postgres.sh /
ENTRYPOINT ["sh", "/postgres.sh"]
STOPSIGNAL SIGINT
