"""A small process on the host that runs the live view's commands, from `shop up` to `shop down`.

The lab may be in a container, and is never given the Docker socket. So the agent asks the lab
for work, and carries it out by running `shop`. On the local runtime it also has the certificates
renewed, which under Compose the `renewer` container does.
"""
