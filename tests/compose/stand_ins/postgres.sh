# Like the official image: read the password as root, then create and serve the cluster as 999.
set -eu
if [ "$(id -u)" = 0 ]; then
    PASSWORD=$(cat "$POSTGRES_PASSWORD_FILE") \
        exec setpriv --reuid=999 --regid=999 --clear-groups sh "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    echo "$PASSWORD" > /tmp/password
    initdb -U postgres --auth-host=scram-sha-256 --pwfile=/tmp/password $POSTGRES_INITDB_ARGS
    echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
    echo "host all all all scram-sha-256" >> "$PGDATA/pg_hba.conf"
    echo "listen_addresses = '*'" >> "$PGDATA/postgresql.conf"
fi
exec "$@"
