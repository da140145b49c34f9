# Renew the certificates once a day, and whenever one has been replaced. Between times only this
# shell stays in memory.
while true; do
    now=$(date +%F; cat /secrets/*/*.pem | cksum)
    if [ "$now" != "$checked" ]; then
        python -m shop_ops.bootstrap.renewal /secrets/keys && checked=$now
    fi
    sleep 10
done
