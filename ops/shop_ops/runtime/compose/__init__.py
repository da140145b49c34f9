"""The Compose runtime: every part in a container, driven through the `docker` command."""
