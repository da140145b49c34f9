"""The live view's hands: a small process on the host, which `shop up` starts and `shop down` ends.

The lab may be in a container, and is never given the Docker socket. So the agent asks the lab
for work, and carries it out by running `shop`. On the local runtime it also has the certificates
renewed, which under Compose the `renewer` container does.
"""
