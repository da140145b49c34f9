# Name this instance, then run the command.
#
# Compose tells a replica nothing of its number, but its DNS knows the container as
# PROJECT-order-2.NETWORK. Where that finds nothing, the name is the container's host name.
if [ -z "$SHOP_INSTANCE" ]; then
    name=$(getent -s dns hosts "$(hostname -i)" | sed -nE 's/.*-([a-z_]+-[0-9]+)\..*/\1/p')
    export SHOP_INSTANCE="${name:-$(hostname)}"
fi
exec "$@"
